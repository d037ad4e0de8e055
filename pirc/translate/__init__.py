"""Reads and writes the formats that are not Paddle 3's own."""
