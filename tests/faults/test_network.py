"""Runs on four machines, whose network loses packets and splits."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from driver import BINARY, ROOT, wait_for
from machines import Network
from needs import need_program
from simulators import Numbered

PARTITION_SECONDS = 30
CONFIG = """
env: python:simulators:Numbered
actors: 2
envs_per_actor: 2
network: {hidden: [8]}
eval: {every_steps: 0}
"""
ALGORITHMS = {
    "impala": "",
    "dqn": "dqn: {n_step: 1, rollout_steps: 16}\n"
    "replay: {sampler: uniform, min_size: 100, samples_per_insert: 1}",
}


class Run:
    def __init__(self, network, algorithm, port):
        self.desk, store, *workers = network.machines
        self.address = f"desk:{port}"
        config = network.folder / f"{algorithm}.yaml"
        config.write_text(f"{CONFIG}algorithm: {algorithm}\n{ALGORITHMS[algorithm]}")
        self.roles = [
            self.desk.start(BINARY, "learner", config, f"--listen=0.0.0.0:{port}"),
            store.start(BINARY, "replay", "--learner", self.address, "--listen=0.0.0.0:0"),
            *(worker.start(BINARY, "actor", "--learner", self.address) for worker in workers),
        ]

    def status(self):
        answer = self.desk.run(BINARY, "status", self.address, "--json", status=None)
        return json.loads(answer.stdout or '{"processes": []}')

    def steps_by_actor(self):
        processes = self.status()["processes"]
        return {p["host"]: p["steps"] for p in processes if "steps" in p}

    def wait_for_everyone_to_work(self):
        before = wait_for(lambda: len(steps := self.steps_by_actor()) == 2 and steps)
        updates = self.status()["updates"]
        for host, steps in before.items():
            wait_for(lambda h=host, old=steps: self.steps_by_actor().get(h, 0) > old + 200)
        wait_for(lambda: self.status()["updates"] > updates + 2)
        assert [role.poll() for role in self.roles] == [None] * 4


def filter_packets(machine, *rules):
    lines = "".join(f"ip saddr != {{127.0.0.1, {machine.address}}} {rule};" for rule in rules)
    chain = f"chain arriving {{ type filter hook input priority 0; {lines} }}"
    machine.run("nft", "-f", "-", input=f"flush ruleset\ntable ip faults {{\n{chain}\n}}\n")


@pytest.fixture
def network(tmp_path):
    need_program("nft")
    with Network(tmp_path) as made:
        for name in ("store", "near", "far"):
            made.add(name)
        made.desk.run(BINARY, "credentials", "keys")
        for machine in made.machines:
            machine.environment["GREENROOM_CREDENTIALS"] = str(tmp_path / "keys")
            machine.environment["PYTHONPATH"] = str(ROOT / "tests/simulators")
        yield made


def test_loss_and_partitions_heal_and_no_step_is_stored_twice_or_changed(network):
    desk, store, near, far = network.machines
    loss = "numgen random mod 100 < 5 counter drop"
    for machine in network.machines:
        filter_packets(machine, loss)
    runs = [Run(network, name, 7000 + i) for i, name in enumerate(ALGORITHMS)]
    for run in runs:
        run.wait_for_everyone_to_work()
    assert "counter packets 0 " not in store.run("nft", "list", "ruleset").stdout

    # One actor is cut off. The other's chunks reach replay, and the answers do not reach it, so it
    # sends a chunk again. Later the learner is cut off from everyone.
    partitions = [{far: "drop", near: f"ip saddr {store.address} drop"}, {desk: "drop"}]
    for partition, left in zip(partitions, (3, 1), strict=True):
        for machine, rule in partition.items():
            filter_packets(machine, rule, loss)
        end = time.monotonic() + PARTITION_SECONDS
        for run in runs:
            wait_for(lambda r=run, count=left: len(r.status()["processes"]) == count)
        time.sleep(max(0, end - time.monotonic()))
        for machine in partition:
            filter_packets(machine, loss)
        for run in runs:
            run.wait_for_everyone_to_work()

    for machine in (near, far):
        machine.run("kill", *machine.pids("actor"))
    wait_for(lambda: len(runs[1].status()["processes"]) == 2)
    status = runs[1].status()
    reader = Path(__file__).with_name("read_table.py")
    store.run(sys.executable, reader, status["processes"][1]["address"], "keys", "items.npz")
    items = dict(np.load(network.folder / "items.npz"))
    steps = [(int(name), int(number)) for name, number in items["obs"][:, 0, :2]]
    assert len(set(steps)) == len(steps) >= status["env_steps"] - status["discarded_steps"] > 1000
    for i, (name, number) in enumerate(steps):
        expected = [Numbered.observation(name, number + offset) for offset in (0, 1)]
        assert np.array_equal(items["obs"][i], expected)
        assert items["reward"][i] == (number + 1 + items["action"][i]) % 5
