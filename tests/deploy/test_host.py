"""The script that starts and stops the roles of an ssh host."""

import os
import shutil
import subprocess

import pytest
from driver import BINARY, PATIENCE, ROOT, wait_for
from needs import need_program

ROLE = """\
trap : TERM
touch ready
until [[ -e may-end ]] || ((SECONDS > 120)); do sleep 0.02; done
touch saved
"""
# However long the script means to wait for a role, that time is up at once.
HURRIED_FLOCK = """\
#!/bin/bash
[[ $2 != --timeout ]] || set -- "$1" "$2" 0.05 "${{@:4}}"
exec {flock} "$@"
"""


@pytest.fixture
def converge(tmp_path):
    """Starts host.sh's command of that name. What it prints goes to the file `said`."""
    for folder in ("bin", "roles", "units"):
        (tmp_path / folder).mkdir()
    for script in ("host.sh", "keep.sh"):
        shutil.copy(ROOT / "deploy/launcher/scripts" / script, tmp_path)
    (tmp_path / "settings.sh").write_text("run_dir=run\n")
    for role in ("learner", "replay-0", "actor"):
        (tmp_path / f"roles/{role}.sh").write_text(ROLE)
    (tmp_path / "bin/greenroom").symlink_to(BINARY)
    (tmp_path / "bin/flock").write_text(HURRIED_FLOCK.format(flock=need_program("flock")))
    (tmp_path / "bin/flock").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}

    def start(*units):
        with (tmp_path / "said").open("w") as said:
            command = ["bash", tmp_path / "host.sh", "converge", *units]
            return subprocess.Popen(command, env=environment, stdout=said)

    yield start
    (tmp_path / "may-end").touch()


@pytest.mark.parametrize("unit", ["learner", "replay-0"])
def test_a_save_is_waited_for_however_long_with_word_of_it(tmp_path, converge, unit):
    assert converge(unit).wait(PATIENCE) == 0
    wait_for((tmp_path / "ready").exists)
    stopping, said = converge(), (tmp_path / "said").read_text
    wait_for(lambda: stopping.poll() is not None or said().count(f"{unit} is still saving") > 30)
    assert stopping.poll() is None
    (tmp_path / "may-end").touch()
    assert stopping.wait(PATIENCE) == 0
    assert (tmp_path / "saved").exists()


def test_an_actor_that_lingers_is_killed(tmp_path, converge):
    assert converge("actor-0").wait(PATIENCE) == 0
    wait_for((tmp_path / "ready").exists)
    with (tmp_path / "units/actor-0").open() as lock:
        assert converge().wait(PATIENCE) == 0
        subprocess.run(["flock", str(lock.fileno())], pass_fds=[lock.fileno()], timeout=PATIENCE)
    assert not (tmp_path / "saved").exists()
