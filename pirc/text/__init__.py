"""Printed programs: decoding files, finding programs in them, parsing and printing."""
