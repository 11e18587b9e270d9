"""How tools/gpu-check runs its cases. tests/wheel runs some of the real ones."""

import json
import math
import subprocess
import sys

from driver import ROOT, is_alive
from gpu_check.cases import CASES, Case
from gpu_check.host import SECONDS_TO_STOP, Host, require
from gpu_check.main import Check


def check_in(folder, seconds=math.inf):
    return Check(Host(folder / "site", "cuda", 2), folder, folder / "out", seconds)


def results(check):
    return [json.loads(line) for line in check.results.read_text().splitlines()]


def test_each_result_is_written_before_the_next_case_and_no_failure_stops_the_rest(tmp_path):
    check = check_in(tmp_path)
    hang = "import os, signal; print(os.getpid(), flush=True); signal.pause()"
    cases = [
        Case("first", lambda trial: {"said": trial.run("echo", "hello")}),
        Case("wrong", lambda trial: require(False, "too low")),
        Case("exits", lambda trial: trial.run("sh", "-c", "echo error: no GPU >&2; exit 2")),
        Case("hangs", lambda trial: trial.run(sys.executable, "-c", hang), seconds=3, timed=True),
        Case("breaks", lambda trial: trial.summary()),
        Case("last", lambda trial: {"before": len(results(check))}),
    ]
    assert check.run_all(cases) == ["passed", *["FAILED"] * 4, "passed"]
    first, wrong, exits, hangs, breaks, last = results(check)
    assert (first["said"], last["before"]) == ("hello\n", 5)
    errors = [each["error"] for each in (wrong, exits, hangs)]
    assert errors == ["too low", "error: no GPU", "it ran out of time"]
    assert "FileNotFoundError" in breaks["error"]
    assert not is_alive(int((tmp_path / "hangs/printed").read_text()))
    assert "$ echo hello\nhello\n" in check.log.read_text()


def test_cases_for_which_no_time_is_left_are_named(tmp_path):
    check = check_in(tmp_path, seconds=SECONDS_TO_STOP)
    assert check.run_all([Case("late", lambda trial: {})]) == ["not run"]
    assert results(check)[0]["outcome"] == "not run"


def test_every_algorithm_learns_captured_and_eager():
    names = {case.name for case in CASES}
    algorithms = [plan.parent.name for plan in ROOT.glob("learner/algorithms/*/plan.cc")]
    assert len(algorithms) >= 8
    assert [name for name in algorithms if not {name, f"{name}-eager"} <= names] == []


def test_what_is_missing_is_named(tmp_path):
    def complaint(*words):
        result = subprocess.run([ROOT / "tools/gpu-check", *words], capture_output=True, text=True)
        assert result.returncode == 2
        return result.stderr

    assert "make it with tools/gpu-check pack" in complaint("--wheel", tmp_path / "none.whl")
    assert "no case is called 'pop'" in complaint("--only", "ppo,pop")
