"""The pass manager, the registry, and a package for each family of passes."""
