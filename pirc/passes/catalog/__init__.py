"""The built-in passes. A module is named after its pass, which lets a run import only those that it uses."""
