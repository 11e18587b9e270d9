"""Failures that the user is told of in one message."""


class ClusterError(Exception):
    exit_status = 1


class UsageError(ClusterError):
    """The command line or the config is wrong."""

    exit_status = 2
