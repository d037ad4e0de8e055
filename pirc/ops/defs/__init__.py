"""The definitions of ops, with a module for each family. `pirc.ops.registry` says how to write one."""
