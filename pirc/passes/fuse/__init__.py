"""Passes that emit fused ops."""
