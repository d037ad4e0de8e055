"""Passes whose output stock CPU Paddle loads and runs."""
