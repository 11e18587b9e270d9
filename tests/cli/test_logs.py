"""Logs are bounded and keep their newest lines, whatever is printed and whoever dies."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from driver import PATIENCE, children_of, is_alive, wait_for
from log_files import LIMIT, both_files

NOISY = ["env=python:noisy:Noisy", "actors=1", "envs_per_actor=1", "ppo.rollout_steps=16"]


def start_writer(greenroom, name):
    (greenroom.folder / name).parent.mkdir(exist_ok=True)
    writer = greenroom.start("write-log", name, stdin=subprocess.PIPE)
    wait_for((greenroom.folder / name).exists)
    return writer


def writers_of(process, name=".log"):
    words = {pid: Path(f"/proc/{pid}/cmdline").read_text() for pid in children_of(process.pid)}
    return [pid for pid, text in words.items() if "write-log" in text and name in text]


def test_no_line_is_lost_or_repeated_between_the_two_files(greenroom):
    lines = [f"{number:099}" for number in range(300_000)]
    writer, log = start_writer(greenroom, "logs/a.log"), greenroom.folder / "logs/a.log"
    log.chmod(0o640)
    writer.communicate("\n".join(lines).encode(), PATIENCE)
    kept = both_files(log)
    assert kept == lines[-len(kept) :]
    assert log.read_text().partition("\n")[0] in lines
    modes = {file.name: file.stat().st_mode & 0o777 for file in log.parent.iterdir()}
    assert modes == {"a.log": 0o640, "a.log.1": 0o640}


def test_a_line_without_end_is_bounded_too(greenroom):
    start_writer(greenroom, "a.log").communicate(b"." * 3 * LIMIT + b"!", PATIENCE)
    assert both_files(greenroom.folder / "a.log")[-1].endswith(".!")


def test_two_writers_share_a_log(greenroom):
    leaving, staying = (start_writer(greenroom, "a.log") for _ in range(2))
    staying.stdin.write(b"first\n")
    staying.stdin.flush()
    wait_for((greenroom.folder / "a.log").read_text)
    leaving.communicate(b"flood\n" * (LIMIT // 2), PATIENCE)
    staying.communicate(b"last\n", PATIENCE)
    assert (greenroom.folder / "a.log").read_text().endswith("flood\nlast\n")


def test_a_log_stays_out_of_a_folder_that_takes_its_path(greenroom):
    writer, folder = start_writer(greenroom, "logs/a.log"), greenroom.folder / "logs"
    folder.rename(greenroom.folder / "moved")
    folder.mkdir()
    writer.communicate(b"flood\n" * (LIMIT // 2), PATIENCE)
    assert list(folder.iterdir()) == []
    assert both_files(greenroom.folder / "moved/a.log")[-1] == "flood"


def test_a_deleted_log_does_not_come_back_in_the_way_of_rm(greenroom):
    writer = start_writer(greenroom, "logs/a.log")
    (greenroom.folder / "logs/a.log").unlink()
    writer.communicate(b"more\n", PATIENCE)
    assert (writer.returncode, list((greenroom.folder / "logs").iterdir())) == (0, [])


def test_a_log_that_cannot_be_opened_is_named(greenroom):
    error = greenroom.run("write-log", "absent/a.log", status=1).stderr
    assert "cannot open absent/a.log: No such file" in error


@pytest.mark.parametrize(("flags", "role"), [([], "actor-0"), (["--inline"], "learner")])
def test_a_simulator_that_floods_trains_and_leaves_its_last_lines(greenroom, flags, role):
    steps = greenroom.train(*NOISY, *flags, "stop.steps=320")["env_steps"]
    lines = both_files(greenroom.run_dir / f"logs/{role}.log")
    assert max(int(line.split()[1]) for line in lines if line.startswith("step ")) >= steps


def test_a_warning_is_shown_from_the_middle_of_a_flood(greenroom):
    result = greenroom.run("train", "config.yaml", *NOISY, "env_args.crash_at=99", "stop.steps=160")
    assert "actor-0: python:noisy:Noisy: replacing a Python worker" in result.stderr
    assert len(result.stderr) < 10_000


def test_what_a_simulator_prints_is_never_taken_for_a_warning(greenroom):
    result = greenroom.run("train", "config.yaml", *NOISY, "env_args.warns=true", "stop.steps=320")
    assert "solver.cc" in both_files(greenroom.run_dir / "logs/actor-0.log")[0]
    assert "actor-0: step" not in result.stderr


def test_a_role_that_keeps_dying_in_a_flood_is_quoted_briefly(greenroom):
    flood = ["env_args={crash_at: 20, victim: actor}"]
    error = greenroom.run("train", "config.yaml", *NOISY, *flood, status=1).stderr
    assert "actor-0 died 5 times in a row" in error
    assert "\nstep 20 ..." in error
    assert error.endswith("half a line\n")
    assert len(error) < 40_000


def test_a_writer_that_is_killed_is_replaced(greenroom):
    process = greenroom.start_training(*NOISY, actors=1)
    actors = greenroom.pids("actor")
    os.kill(*writers_of(process, "actor-0.log"), signal.SIGKILL)
    greenroom.wait_for_progress(actors=1)
    assert greenroom.pids("actor") == actors
    assert "replacing" not in process.output()


def test_logs_go_on_while_the_supervisor_is_paused_and_after_it_is_killed(greenroom):
    process = greenroom.start_training(*NOISY, actors=1)
    writers = writers_of(process)
    assert len(writers) == 3
    sockets = Path((greenroom.run_dir / "address").read_text().removeprefix("unix:")).parent
    process.send_signal(signal.SIGSTOP)
    try:
        greenroom.wait_for_progress(actors=1)
        before = (greenroom.run_dir / "logs/learner.log").read_text()
    finally:
        process.kill()
    wait_for(lambda: not any(map(is_alive, writers)))
    assert len((greenroom.run_dir / "logs/learner.log").read_text()) > len(before)
    both_files(greenroom.run_dir / "logs/actor-0.log")
    subprocess.run(["rm", "-r", sockets], check=True)
