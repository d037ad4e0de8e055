"""Passes that make a model right in the Paddle that will run it. `pirc/targets/` knows how."""
