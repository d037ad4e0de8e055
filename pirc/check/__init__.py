"""Generating inputs, comparing two runs, and finding where they diverge."""
