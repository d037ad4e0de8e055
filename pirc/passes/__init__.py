"""The pass manager, the registry, and in `catalog` one module for each pass."""
