"""Input that is past a limit exits 2 with the cause, in a process with little memory to spare."""

import os
import resource
import subprocess

import pytest
from driver import PATIENCE

VALID = "env: cartpole\nalgorithm: ppo\n"
MEMORY = 400 << 20


def refusal(greenroom, *arguments):
    def confine():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))

    process = greenroom.start(*arguments, preexec_fn=confine)
    assert process.wait(PATIENCE) == 2, process.output()
    assert len(process.output()) < 500
    return process.output()


@pytest.mark.parametrize("command", ["check", "replay"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"a: &a {'x' * 500_000}\nb: [{'*a,' * 90_000}]", "over 1 MiB of text"),
        ("[" * 1_000_000, "over 100,000 keys and values"),
        ("[" + "? " * 500_000, "a.yaml"),
        ("- " * 500_000, "nests deeper than 32"),
        (f"? {'a.' * 500_000}\n: 1", "longer than 500 bytes"),
        (",", "not valid YAML"),
    ],
    ids=["aliases", "brackets", "tokens", "lists", "dots", "comma"],
)
def test_a_config_that_would_take_all_memory(greenroom, command, text, cause):
    (greenroom.folder / "a.yaml").write_text(text)
    assert cause in refusal(greenroom, command, "a.yaml")


@pytest.mark.parametrize("command", ["check", "eval"])
def test_a_huge_file_a_device_and_a_pipe_with_no_writer(greenroom, command):
    with (greenroom.folder / "huge").open("w") as file:
        file.truncate(5 << 30)
    os.mkfifo(greenroom.folder / "pipe")
    assert "huge is larger than" in refusal(greenroom, command, "huge")
    assert "/dev/zero is larger than" in refusal(greenroom, command, "/dev/zero")
    assert "a pipe that nothing writes to" in refusal(greenroom, command, "pipe")


def test_a_config_may_come_through_a_pipe(greenroom):
    process = greenroom.start("check", "/dev/stdin", stdin=subprocess.PIPE)
    process.communicate(VALID.encode(), timeout=PATIENCE)
    (greenroom.folder / "a.yaml").write_text(VALID)
    assert process.returncode == 0
    # Standard error, with the speed that was measured, comes first.
    assert process.output().endswith("yes\n" + greenroom.run("check", "a.yaml").stdout)
