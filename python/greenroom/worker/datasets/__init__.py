"""Recorded episodes, on their way to and from envs/datasets/."""
