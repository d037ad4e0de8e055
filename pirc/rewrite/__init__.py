"""Editing programs: the rewriter that every pass is given, declarative patterns, and their driver."""
