"""The short form of bench/chaos.py."""

import sys

import pytest
from driver import ROOT


@pytest.mark.parametrize(("algorithm", "seed"), [("ppo", 1), ("impala", 2), ("d4pg", 3)])
def test_a_run_reaches_its_target_through_kills_and_freezes(greenroom, algorithm, seed):
    flags = ["--algorithms", algorithm, "--seed", seed, "--faults", 9, "--freezes", 0.5, 2]
    chaos = greenroom.start(ROOT / "bench/chaos.py", *flags, program=sys.executable)
    assert chaos.wait() == 0, chaos.output()
    for fault in ("learner", "replay", "actor", "killed", "frozen"):
        assert fault in chaos.output()
