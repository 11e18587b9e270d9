"""Runs a policy file with numpy alone."""

from .policy import Policy, State, load_policy

__all__ = ["Policy", "State", "load_policy"]
