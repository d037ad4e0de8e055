"""One module for each command, which turns its options into one call."""
