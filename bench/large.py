"""Large networks: their memory beside `check`'s estimate, and how soon they start and stop.

./run build && ./run exec python bench/large.py
"""

import os
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium as gym
import harness
import numpy as np
from harness.live import LiveRun

WIDE = "env: cartpole, network: {hidden: [4096, 4096]}"
CASES = {
    "PPO, two layers of 4096": f"{WIDE}, algorithm: ppo, actors: 2, ppo: {{rollout_steps: 4}}",
    "DQN, the same": f"{WIDE}, algorithm: dqn, replay: {{min_size: 100, capacity: 1000}}",
    "PPO on 512-pixel images": 'env: "python:large:Screen", algorithm: ppo, envs_per_actor: 1, '
    "ppo: {epochs: 1}",
    "The same, with the `nature` stack": 'env: "python:large:Screen", algorithm: ppo, '
    "envs_per_actor: 1, preset: vectors, ppo: {epochs: 1}",
}
TOLERANCE = 0.25
UNITS = {"kB": 1e3, "MB": 1e6, "GB": 1e9}


class Screen(gym.Env[Any, Any]):
    observation_space = gym.spaces.Box(0, 255, (512, 512, 3), np.uint8)
    action_space = gym.spaces.Discrete(2)

    def reset(self, **_: Any) -> tuple[Any, dict[str, Any]]:
        self.picture = self.observation_space.sample()
        return self.picture, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.picture, float(action), False, False, {}


def estimate(config: Path) -> float:
    said = harness.output_of(harness.GREENROOM, "check", config)
    ((number, unit),) = re.findall(r"Memory for data: (\S+) (\w+)", said)
    return float(number) * UNITS[unit]


def note_peaks(run: LiveRun, peaks: dict[int, int]) -> None:
    """The most that each role has held, less the files that it maps, such as its libraries."""
    try:
        for pid in run.children():
            status = Path(f"/proc/{pid}/status").read_text()
            kilobytes = dict(re.findall(r"(VmHWM|RssFile):\s+(\d+)", status))
            peak = 1024 * (int(kilobytes["VmHWM"]) - int(kilobytes["RssFile"]))
            peaks[pid] = max(peaks.get(pid, 0), peak)
    except (OSError, KeyError):
        pass  # It has just ended.


def measure(config: Path) -> tuple[float, float, float]:
    """Bytes, and the seconds to start and to stop. The stop comes after the second batch."""
    peaks: dict[int, int] = {}
    start = time.monotonic()
    with LiveRun(config) as run:
        run.wait_until(lambda _: (run.folder / "policy.safetensors").exists())
        started = time.monotonic()
        first = run.wait_until(lambda status: status["updates"])["updates"]
        run.wait_until(lambda status: status["updates"] > first)
        time.sleep(3)  # Into the next batch.
        note_peaks(run, peaks)
        asked = time.monotonic()
        run.process.terminate()
        while run.process.poll() is None:
            note_peaks(run, peaks)
            time.sleep(0.05)
        return sum(peaks.values()), started - start, time.monotonic() - asked


def main() -> int:
    os.environ["PYTHONPATH"] = str(harness.ROOT / "bench")
    print("| Run | Estimate, GB | Used, GB | Ratio | Seconds to start | To stop |")
    print("|---|--:|--:|--:|--:|--:|")
    close = True
    for name, settings in CASES.items():
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
            config = Path(file.name)
            config.write_text(f"{{{settings}}}")
            expected, (used, start, stop) = estimate(config), measure(config)
        close &= abs(used / expected - 1) <= TOLERANCE
        sizes = f"{expected / 1e9:.1f} | {used / 1e9:.1f} | {used / expected:.2f}"
        print(f"| {name} | {sizes} | {start:.1f} | {stop:.1f} |", flush=True)
    print(f"\nOn {harness.describe_machine()}.")
    return 0 if close else 1


if __name__ == "__main__":
    sys.exit(main())
