"""The last passes of the formats that are not Paddle 3's own."""
