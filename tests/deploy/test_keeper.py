"""The script that restarts roles on ssh hosts and Slurm nodes."""

import os
import signal
import subprocess

import pytest
from driver import BINARY, PATIENCE, ROOT, wait_for
from log_files import LIMIT, both_files

KEEP = ["bash", ROOT / "deploy/launcher/scripts/keep.sh", BINARY, "role.log", "bash", "-c"]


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
    assert (tmp_path / "role.log").read_text().endswith(last_word + "\n")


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


def test_a_flood_leaves_its_newest_lines(tmp_path):
    subprocess.run([*KEEP, "seq 5000000"], cwd=tmp_path, check=True, timeout=PATIENCE)
    *lines, last = both_files(tmp_path / "role.log")
    assert last.endswith("ended")
    assert lines == [str(n) for n in range(int(lines[0]), 5_000_001)]
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 2 * LIMIT


def test_a_signal_to_the_whole_job_loses_no_line(tmp_path):
    role = "trap 'echo saved; exit' TERM; echo ready; while ((SECONDS < 120)); do sleep 0.02; done"
    keeper = subprocess.Popen([*KEEP, role], cwd=tmp_path, start_new_session=True)
    log = tmp_path / "role.log"
    wait_for(lambda: log.exists() and "ready" in log.read_text())
    os.killpg(keeper.pid, signal.SIGTERM)
    assert keeper.wait(PATIENCE) == 0
    assert "\nsaved\n" in log.read_text()
    assert log.read_text().endswith("ended\n")


def test_where_the_program_does_not_run_the_log_says_so(tmp_path):
    command = [*KEEP[:2], "./absent", "role.log", "bash", "-c", "./absent; exit 2"]
    assert subprocess.run(command, cwd=tmp_path, timeout=PATIENCE).returncode == 2
    assert "./absent: No such file" in (tmp_path / "role.log").read_text()
