"""Greenroom's replay server, for your own actors and learner."""

from .client import ReplayClient, Sample
from .server import serve_replay

__all__ = ["ReplayClient", "Sample", "serve_replay"]
