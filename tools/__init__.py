"""Programs that maintain pirc and need Paddle or other tools. They are not installed."""
