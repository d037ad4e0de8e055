"""All that pirc knows of an op: the generated tables, traits and type rules."""
