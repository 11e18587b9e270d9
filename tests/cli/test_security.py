"""Who can reach a run. tests/deploy/test_ssh.py knocks on every service from another machine."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from driver import BINARY, PATIENCE, scrape, wait_for
from needs import need_program, need_root

OWNER, STRANGER = 64001, 64002
SLOW = "env_args.step_seconds=0.001"


def start_roles(greenroom, *flags):
    learner = greenroom.start("learner", "config.yaml", SLOW, *flags)
    for role in ("replay", "actor", "actor"):
        greenroom.start(role, "--learner", "run", *flags)
    greenroom.wait_for_progress()
    return learner, (greenroom.run_dir / "address").read_text().strip()


def mixed(greenroom, name, **files):
    """The credentials `ours`, with some files from elsewhere."""
    shutil.copytree(greenroom.folder / "ours", greenroom.folder / name)
    for file, source in files.items():
        shutil.copy(greenroom.folder / source, greenroom.folder / name / file)
    return f"--credentials={name}"


@pytest.fixture
def secured(greenroom):
    greenroom.run("credentials", "ours")
    greenroom.run("credentials", "theirs")
    return greenroom


def test_by_default_nothing_listens_beyond_this_machine_and_files_are_private(greenroom):
    greenroom.start_training(SLOW)
    sockets = {
        str(link.readlink())
        for pid in greenroom.pids()
        for link in Path(f"/proc/{pid}/fd").iterdir()
        if link.exists()
    }
    tables = [Path(f"/proc/net/{name}") for name in ("tcp", "tcp6")]
    rows = [row.split() for t in tables if t.exists() for row in t.read_text().splitlines()[1:]]
    hosts = [row[1][:-5] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
    assert hosts == ["0100007F"] * 4
    greenroom.run("stop", "run")
    paths = [greenroom.run_dir, *greenroom.run_dir.rglob("*")]
    assert [path for path in paths if path.is_file() and path.stat().st_mode & 0o077] == []
    assert greenroom.run_dir.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "command",
    [
        "learner config.yaml --listen",
        "learner config.yaml --metrics",
        "train config.yaml --metrics",
        "replay --learner run --listen",
        "actor --learner run --metrics",
        "dashboard run --listen",
    ],
)
def test_another_address_needs_credentials_or_consent(greenroom, command):
    message = greenroom.run(*command.split(), "0.0.0.0:0", status=2).stderr
    assert "--credentials" in message
    assert "insecure: true" in message
    assert not greenroom.run_dir.exists()


def test_a_run_with_credentials_admits_only_those_who_hold_them(secured):
    learner, address = start_roles(secured, "--credentials=ours")
    processes = secured.status()["processes"]
    wrong_token = mixed(secured, "wrong-token", token="theirs/token")
    wrong_authority = mixed(secured, "wrong-authority", **{"ca.pem": "theirs/ca.pem"})
    for flag, cause in [(wrong_token, "refused the token"), (wrong_authority, "the certificate")]:
        for command in (["stop"], ["actor", "--learner"], ["replay", "--learner"]):
            assert cause in secured.run(*command, address, flag, status=2).stderr
        for process in processes:
            assert cause in secured.run("health", process["address"], flag, status=2).stderr
    for command in (["stop"], ["actor", "--patience=0.1", "--learner"]):
        assert "--credentials" in secured.run(*command, address, status=1).stderr
    for process in processes:
        secured.run("health", process["address"], "--credentials=ours")
    assert secured.pids() == [process["pid"] for process in processes]

    seen = [json.dumps(processes), *(str(scrape(p["metrics_url"])) for p in processes)]
    seen += [Path(f"/proc/{pid}/cmdline").read_text() for pid in secured.pids()]
    secured.run("stop", "run")
    assert learner.wait(PATIENCE) == 0
    seen += [process.output() for process in secured.started]
    seen += [p.read_text(errors="replace") for p in secured.run_dir.rglob("*") if p.is_file()]
    token = (secured.folder / "ours/token").read_text().strip()
    assert not any(token in text or "PRIVATE KEY" in text for text in seen)


def test_an_actor_takes_orders_only_from_the_learners_certificate(secured):
    posing = mixed(secured, "posing", **{"learner.pem": "ours/member.pem"})
    for flags, cause in [([posing], "not that of the role"), ([], "has no TLS")]:
        learner = secured.start("learner", "config.yaml", *flags)
        wait_for((secured.run_dir / "address").exists)
        refusal = secured.run("actor", "--learner=run", "--credentials=ours", status=2)
        assert cause in refusal.stderr
        learner.terminate()
        learner.wait(PATIENCE)


def test_a_learner_refuses_a_shard_that_it_could_not_talk_to(secured):
    secured.start("learner", "config.yaml", "--listen=unix:socket")
    refusal = secured.run("replay", "--learner=run", "--credentials=ours", status=2)
    assert "must all have --credentials" in refusal.stderr


@pytest.mark.parametrize(
    ("file", "source", "cause"),
    [
        ("token", "config.yaml", "token must hold one word"),
        ("ca.pem", "ours/token", "ca.pem: it holds no PEM certificate"),
        ("member.pem", "ours/ca.pem", "member.pem: it holds no PEM private key"),
    ],
)
def test_bad_credentials_are_named(secured, file, source, cause):
    flag = mixed(secured, "bad", **{file: source})
    assert cause in secured.run("actor", "--learner=run", flag, status=2).stderr


def test_credentials_are_private_and_never_overwritten(secured):
    files = {path: path.read_text() for path in (secured.folder / "ours").iterdir()}
    assert "exists" in secured.run("credentials", "ours", status=2).stderr
    assert files == {path: path.read_text() for path in files}
    assert [path.stat().st_mode & 0o777 for path in files] == [0o600] * 4


@pytest.fixture
def owners_folder():
    need_root()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chown(folder, OWNER, OWNER)
        yield folder


def test_another_user_can_neither_join_nor_stop_a_run_on_loopback(owners_folder, greenroom):

    def as_user(user, *words):
        # It may read any file, so as to reach the programs wherever they were built.
        rights = [f"--{kind}-caps=+dac_read_search" for kind in ("inh", "ambient")]
        identity = [f"--reuid={user}", f"--regid={user}", "--clear-groups", *rights]
        return greenroom.start(*identity, BINARY, *words, program=need_program("setpriv"))

    def ending(user, *words):
        process = as_user(user, *words)
        return process.wait(PATIENCE), process.output()

    greenroom.run_dir.symlink_to(owners_folder)
    learner = as_user(OWNER, "learner", "config.yaml", SLOW, f"run_dir={owners_folder}")
    address = wait_for(lambda: learner.output().partition("listens on ")[2].partition(";")[0])
    for role in ("replay", "actor"):
        as_user(OWNER, role, "--learner", address)
    processes = wait_for(
        lambda: len(found := greenroom.status().get("processes", [])) == 3 and found
    )

    for user in (STRANGER, 0):
        status, message = ending(user, "actor", "--learner", address)
        assert status == 2
        assert f"belongs to another user (uid {OWNER})" in message
    assert ending(STRANGER, "actor", "--insecure", "--patience=0.1", "--learner", address)[0] == 1
    assert ending(STRANGER, "stop", address)[0] == 2
    for process in processes:
        assert ending(STRANGER, "health", process["address"])[0] == 1
        assert ending(OWNER, "health", process["address"])[0] == 0
    assert f"turned away another user (uid {STRANGER})" in learner.output()
    assert greenroom.pids() == [process["pid"] for process in processes]
    assert ending(OWNER, "stop", address)[0] == 0


def test_insecure_in_the_config_opens_a_run_to_the_network(greenroom):
    need_root()
    script = 'ip link set lo up && exec "$@"'
    command = [need_program("unshare"), "--net", "sh", "-c", script, "-", BINARY, "train"]
    flags = ["insecure=true", "stop.seconds=2", SLOW, "--metrics=0.0.0.0:9400", "--advertise=desk"]
    need_program("ip")
    result = subprocess.run(
        [*command, "config.yaml", *flags], cwd=greenroom.folder, capture_output=True, text=True
    )
    assert "Dashboard: http://desk:9400\n" in result.stdout, result.stderr
