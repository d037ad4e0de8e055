"""Passes that lower a distributed program."""
