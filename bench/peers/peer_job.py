"""What bench/compare asks of a peer's script, and how the script answers."""

import json
import statistics
import sys
import time
from collections import deque
from typing import Any

GYM_IDS = {"cartpole": "CartPole-v1", "pendulum": "Pendulum-v1"}


class Job:
    """A Greenroom config to imitate, and the clock of the run that does so."""

    def __init__(self, request: str | None = None) -> None:
        fields = json.loads(request or sys.argv[1])
        self.config: dict[str, Any] = fields["config"]  # With every default filled in.
        self.setting: dict[str, Any] = fields["setting"]  # What only this peer has to choose.
        self.window: float | None = fields["window"]  # With one, a rate is timed for this long.
        self.folder: str = fields["folder"]  # For anything that the peer writes.
        self.options: dict[str, Any] = self.config[self.config["algorithm"]]
        self.network: dict[str, Any] = self.config["network"]
        self.envs: int = self.config["actors"] * self.config["envs_per_actor"]
        self.gym_id: str = GYM_IDS.get(self.config["env"], self.config["env"].removeprefix("gym:"))
        self.returns: deque[float] = deque(maxlen=20)  # Of the latest training episodes.
        self._marks: list[tuple[float, int]] = []

    def go_on(self, trained_steps: int) -> bool:
        """Call it after each update. The clock starts at the first call, which omits start-up."""
        self._marks.append((time.perf_counter(), trained_steps))
        stop = self.config["stop"]
        if self.window:
            return self._marks[-1][0] - self._marks[0][0] < self.window
        solved = len(self.returns) == 20 and statistics.mean(self.returns) >= stop["return"]
        return not solved and trained_steps < stop["steps"]

    def finish(self) -> None:
        (began, first), (ended, last) = self._marks[0], self._marks[-1]
        score = statistics.mean(self.returns) if self.returns else None
        answer(last, (last - first) / (ended - began), score)


def answer(steps: int, rate: float, score: float | None) -> None:
    print(f"\nRESULT {json.dumps({'steps': steps, 'rate': rate, 'score': score})}", flush=True)
