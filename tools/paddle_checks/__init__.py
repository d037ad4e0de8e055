"""Holds what pirc assumes of inplace ops against a real Paddle, whose Python is named by PADDLE_PYTHON."""
