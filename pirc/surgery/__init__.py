"""Edits that take one program and give others: slices, the split, changes of the interface."""
