"""Records what real Paddle computes for each kernel of the interpreter: see `__main__`."""
