"""Finds what an environment has: its spaces, wrappers, mask, statistics and state."""
