"""A Python environment that prints without end."""

import os
import signal
import sys
from pathlib import Path

from simulators import Counter

# As TensorFlow and other users of Abseil or glog write one.
WARNING = "W0102 03:04:05.678901    1234 solver.cc:56] "


def find_actor():
    """The worker's parent is its keeper."""
    return int(Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[1])


class Noisy(Counter):
    """Prints lines of a kilobyte: `first_lines` when it is made, and `lines` at each step.

    At step `crash_at` it kills itself, or the `victim` "actor", in the middle of a long line.
    """

    def __init__(self, lines=200, first_lines=0, warns=False, crash_at=0, victim="", licensed=True):
        super().__init__()
        self.lines, self.crash_at, self.steps = lines, crash_at, 0
        self.victim = find_actor() if victim == "actor" else os.getpid()
        self.prefix = WARNING if warns else ""
        self.say(first_lines)
        if not licensed:
            raise RuntimeError("licence error: the licence has run out")

    def say(self, lines):
        sys.stdout.write(f"{self.prefix}step {self.steps} {'.' * 1000}\n" * lines)

    def step(self, action):
        self.steps += 1
        self.say(self.lines)
        if self.steps == self.crash_at:
            sys.stdout.write("." * 50_000 + "half a line")
            os.kill(self.victim, signal.SIGKILL)
            signal.pause()
        return super().step(action)
