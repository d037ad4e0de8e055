"""How much memory a program needs: its buffers, plans that place them, and orders that need less."""
