"""Sees to it that no process which a simulator starts outlives its worker.

A worker that is killed cannot do that itself. So the process that Greenroom starts stays behind as
the keeper, and its child is the worker. Linux makes the keeper the parent of each orphan below it,
even one in a session of its own.
"""

from __future__ import annotations

import contextlib
import os
import resource
import signal
import sys
from typing import NoReturn

from .channel import MEMORY, REPLIES, REQUESTS

_SET_PARENT_DEATH_SIGNAL, _SET_CHILD_SUBREAPER = 1, 36
_AWAITED = {signal.SIGCHLD, signal.SIGTERM}


def _prctl(option: int, value: int) -> None:
    with contextlib.suppress(ImportError, OSError):  # Python can be built without it.
        import ctypes

        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def fork_worker() -> None:
    """Returns in the worker. The keeper ends as the worker does, or on SIGTERM."""
    if sys.platform != "linux":
        return
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    _prctl(_SET_CHILD_SUBREAPER, 1)
    _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGTERM)
    keeper = os.getpid()
    if worker := os.fork():
        for descriptor in (REQUESTS, REPLIES, MEMORY):
            os.close(descriptor)
        code = _await_end(worker)
        while _kill_children():
            pass
        _exit(code)
    _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    if os.getppid() != keeper:
        os._exit(1)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _AWAITED)


def _await_end(worker: int) -> int:
    """Returns an exit status, or a signal's number negated."""
    while signal.sigwait(_AWAITED) == signal.SIGCHLD:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == worker:
                return os.waitstatus_to_exitcode(ended[1])
    return -signal.SIGTERM


def _kill_children() -> bool:
    """Returns whether there were any. Their own children are then ours."""
    found, killed = False, []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(ChildProcessError, PermissionError):  # Not ours, or not to kill.
            if not os.waitpid(pid, os.WNOHANG)[0]:
                os.kill(pid, signal.SIGKILL)
                killed.append(pid)
            found = True
    for pid in killed:
        os.waitpid(pid, 0)
    return found


def _exit(code: int) -> NoReturn:
    if code < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if code != -signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.kill(os.getpid(), -code)
    os._exit(code)
