"""How results are laid out: as tables, diffs, charts, pictures and JSON."""
