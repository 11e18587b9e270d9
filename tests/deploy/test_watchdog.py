"""The script that kills a frozen role, for a launcher to start it again."""

import os
import signal
import subprocess

import pytest
from driver import BINARY, PATIENCE, ROOT, children_of, is_alive, wait_for

WATCHDOG = ROOT / "deploy/launcher/scripts/watchdog.sh"
# As a role, it serves until the file `ends` has its status. As a probe, it exits as `answers` says.
PROGRAM = """\
#!/bin/bash
if [[ $1 == health || $1 == status ]]; then
  echo "$*" >>probes
  exit "$(<answers)"
fi
trap 'touch saving' TERM
echo there:1 >"$GREENROOM_ADDRESS_FILE"
until [[ -s ends ]] || ((SECONDS > 120)); do sleep 0.02; done
exit "$(<ends)"
"""


@pytest.fixture
def watch(tmp_path):
    (tmp_path / "program").write_text(PROGRAM)
    (tmp_path / "program").chmod(0o755)
    (tmp_path / "probes").touch()
    started = []

    def start(*words, answers=0, limit=1, program="./program"):
        (tmp_path / "answers").write_text(str(answers))
        command = ["bash", WATCHDOG, str(limit), program, *words]
        started.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    (tmp_path / "ends").write_text("0")
    for process in started:
        process.terminate()
        process.communicate(timeout=PATIENCE)


def probes(folder):
    return (folder / "probes").read_text().splitlines()


@pytest.mark.parametrize(
    ("words", "probe"),
    [
        (["learner", "c.json", "--credentials", "a b"], "status --credentials a b there:1"),
        (["learner", "--follow", "run"], "health there:1"),
    ],
)
def test_a_role_that_runs_and_does_not_answer_is_killed(tmp_path, watch, words, probe):
    watchdog = watch(*words, answers=1, limit=2)
    assert watchdog.wait(PATIENCE) == 128 + signal.SIGKILL
    assert "it has not answered for 2 s" in watchdog.stderr.read()
    assert set(probes(tmp_path)) == {probe}


@pytest.mark.parametrize("answers", [0, 2])
def test_one_that_answers_or_cannot_be_asked_lives_and_gives_its_status(tmp_path, watch, answers):
    watchdog = watch("actor", answers=answers)
    wait_for(lambda: len(probes(tmp_path)) >= 3)
    (tmp_path / "ends").write_text("7")
    assert watchdog.wait(PATIENCE) == 7


def test_a_last_save_is_not_watched(tmp_path, watch):
    watchdog = watch("replay", limit=5)
    wait_for(lambda: probes(tmp_path))
    role, watcher = children_of(watchdog.pid)
    os.kill(role, signal.SIGSTOP)
    watchdog.terminate()
    wait_for((tmp_path / "saving").exists)
    wait_for(lambda: not is_alive(watcher))
    assert watchdog.poll() is None
    (tmp_path / "ends").write_text("0")
    assert watchdog.wait(PATIENCE) == 0


def test_a_real_role_posts_an_address_at_which_it_answers_for_as_long_as_it_serves(tmp_path):
    posted = tmp_path / "posted"
    posted.touch()
    variables = os.environ | {"GREENROOM_ADDRESS_FILE": str(posted)}
    with subprocess.Popen([BINARY, "actor", "--learner", tmp_path / "run"], env=variables) as role:
        try:
            address = wait_for(lambda: posted.read_text().strip())
            subprocess.run([BINARY, "health", address], check=True)
        finally:
            role.terminate()
    assert posted.read_text().strip() == ""
