"""How much memory a program needs: its buffers and their lifetimes, plans that place them, and orders that need less."""
