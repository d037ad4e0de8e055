"""Passes that reuse, order and place buffers."""
