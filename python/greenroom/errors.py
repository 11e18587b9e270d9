class GreenroomError(Exception):
    """Something failed, and the message says what."""


class ConfigError(GreenroomError, ValueError):
    """A setting, or the environment that it names, is at fault."""


class PolicyError(GreenroomError, ValueError):
    """A policy file is damaged, or needs a newer version of this package."""


class ReplayError(GreenroomError):
    """A replay server refused a request, or could not be reached."""
