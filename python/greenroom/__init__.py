"""Train with Greenroom, run its policies and use its replay server, from Python."""

from .errors import ConfigError, GreenroomError, PolicyError, ReplayError
from .policy import Policy, load_policy
from .replay import ReplayClient, Sample, serve_replay
from .run import Run
from .training import resume, train

__all__ = [
    "ConfigError",
    "GreenroomError",
    "Policy",
    "PolicyError",
    "ReplayClient",
    "ReplayError",
    "Run",
    "Sample",
    "load_policy",
    "resume",
    "serve_replay",
    "train",
]
