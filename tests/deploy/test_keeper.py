"""The script that restarts roles on ssh hosts and Slurm nodes."""

import subprocess

import pytest
from driver import PATIENCE, ROOT, wait_for

KEEP = ["bash", ROOT / "deploy/launcher/scripts/keep.sh", "bash", "-c"]


@pytest.mark.parametrize(
    ("ending", "starts", "status", "last_word"),
    [
        ("exit 0", 1, 0, "ended"),
        ("exit 2", 1, 2, "its config is wrong"),
        ("(($(wc -l <starts) == 2)) || kill -KILL $$", 2, 0, "ended"),
        ("exit 1", 5, 1, "it died 5 times in a row, the last with status 1"),
    ],
)
def test_what_is_started_again(tmp_path, ending, starts, status, last_word):
    command = [*KEEP, f"echo >>starts; {ending}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE)
    assert (result.returncode, (tmp_path / "starts").read_text()) == (status, "\n" * starts)
    assert result.stdout.endswith(last_word + "\n")


def test_sigterm_waits_for_the_save(tmp_path):
    role = "trap 'touch saving' TERM; touch ready; until [[ -e saved ]] || ((SECONDS > 120)); do"
    keeper = subprocess.Popen([*KEEP, role + " sleep 0.02; done; exit 1"], cwd=tmp_path)
    wait_for((tmp_path / "ready").exists)
    for _ in range(2):
        keeper.terminate()
        wait_for((tmp_path / "saving").exists)
        (tmp_path / "saving").unlink()
    assert keeper.poll() is None
    (tmp_path / "saved").touch()
    assert keeper.wait(PATIENCE) == 0
