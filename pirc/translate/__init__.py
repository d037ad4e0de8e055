"""Other formats than Paddle 3's own, in and out."""
