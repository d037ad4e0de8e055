"""What ops mean: the op table, its corrections, and the dialects that need more than a table."""
