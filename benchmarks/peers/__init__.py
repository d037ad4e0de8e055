"""Scripts that put the same work to other tools."""
