"""Replay's snapshots and inline resumes, as users meet them."""

import json
import os
import re
import shutil
import signal

import pytest
from driver import PATIENCE, ROOT, scrape, wait_for

DQN = ("algorithm=dqn", "network.hidden=[16]", "envs_per_actor=4", "eval.every_steps=0")
ITEMS = 'greenroom_replay_items{table="transitions"}'
SNAPSHOTS = "greenroom_replay_snapshots_total"
COUNTS = ("env_steps", "updates", "episodes", "mean_return")


def algorithms(greenroom):
    """Each one in the registry, with arguments for a small run on an environment that it fits."""
    refusal = greenroom.run("check", "config.yaml", "algorithm=", status=2).stderr
    for name in re.split(r",? (?:or )?", refusal.partition("choose from ")[2].strip()):
        if name in ("bc", "iql"):  # They take no steps, and tests/datasets resumes them.
            continue
        for env in ("cartpole", "pendulum"):
            arguments = [f"algorithm={name}", f"env={env}", "network.hidden=[16]"]
            check = greenroom.run("check", "config.yaml", *arguments, status=None)
            if check.returncode == 0:
                break
        else:
            pytest.fail(check.stderr)
        if "samples_per_insert" in check.stdout:
            arguments += ["replay={capacity: 500, min_size: 300, samples_per_insert: 16}"]
            arguments += ["exploration.random_steps=400", f"{name}.n_step=3"]
        if "sequence_length" in check.stdout:  # An item then comes every 8 steps.
            arguments += ["replay={capacity: 60, min_size: 40, samples_per_insert: 4}"]
        yield name, arguments


def expect_same_as_unbroken(greenroom):
    greenroom.run("train", "run/config.yaml", "--inline", "run_dir=unbroken")
    assert greenroom.summary()["updates"] > 0
    assert greenroom.weights() == greenroom.weights("unbroken")
    for key in COUNTS:
        assert greenroom.summary()[key] == greenroom.summary("unbroken")[key]


def test_every_algorithm_resumes_inline_to_the_weights_of_an_unbroken_run(greenroom):
    tried = []
    for name, arguments in algorithms(greenroom):
        print(name)
        # Off-policy, the stops are in the warm-up and after the first evictions.
        greenroom.train("--inline", *arguments, "stop.steps=100")
        for steps in (900, 2000):
            greenroom.run("train", "--resume", "run", "--inline", f"stop.steps={steps}")
        expect_same_as_unbroken(greenroom)
        for folder in ("run", "unbroken"):
            shutil.rmtree(greenroom.folder / folder)
        tried.append(name)
    assert set(tried) >= {"ppo", "impala", "dqn", "d4pg", "td3", "sac"}


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_an_inline_run_that_is_cut_off_anywhere_resumes_to_the_same_weights(greenroom, end):
    arguments = ["algorithm=d4pg", "env=pendulum", "network.hidden=[16]", "exploration.kind=ou"]
    arguments += ["replay={capacity: 1200, sampler: uniform, evictor: min_heap}"]
    process = greenroom.start(
        "train", "config.yaml", "--inline", *arguments, "checkpoint.every_seconds=0.1"
    )
    # A kill takes the run back to its last checkpoint, which is named for its updates.
    saved = greenroom.run_dir / "checkpoints"
    wait_for(lambda: any(int(path.stem) > 250 for path in saved.glob("0*.safetensors")))
    (learner,) = wait_for(lambda: greenroom.pids("learner"))
    if end == "kill":
        os.kill(learner, signal.SIGKILL)
        wait_for(lambda: greenroom.pids("learner") not in ([], [learner]))
    process.terminate()
    assert process.wait(PATIENCE) == 0
    steps = greenroom.summary()["env_steps"] + 300
    greenroom.run("train", "--resume", "run", "--inline", f"stop.steps={steps}")
    expect_same_as_unbroken(greenroom)


def test_a_resume_applies_the_safe_changes_and_names_the_others(greenroom):
    first = greenroom.train("--inline", *DQN, "stop.steps=1500")
    resume = ("train", "--resume", "run", "--inline", "stop.steps=2000", "dqn.learning_rate=0.25")
    before = (greenroom.run_dir / "config.yaml").read_text()
    refusal = greenroom.run(*resume, "seed=2", "dqn.n_step=9", status=2).stderr
    assert re.findall(r"([\w.]+) \(\d+ -> \d+\)", refusal) == ["seed", "dqn.n_step"]
    assert (greenroom.run_dir / "config.yaml").read_text() == before

    result = greenroom.run(*resume, "replay.capacity=1100", "actors=1")
    assert "capacity (1000000 -> 1100), which keeps 1100 of" in result.stdout + result.stderr
    assert greenroom.metrics()[-1]["learning_rate"] == 0.25
    # With no second warm-up, and no burst: 16 samples a step, in batches of 64.
    assert greenroom.summary()["updates"] - first["updates"] == pytest.approx(125, abs=60)


def test_a_stored_version_1_checkpoint_with_a_table_resumes_with_its_items(greenroom):
    shutil.copytree(ROOT / "tests/data/run-v1-table", greenroom.run_dir)
    stored = greenroom.summary()
    assert greenroom.evaluate("run", "--checkpoint=best")["mean_return"] > 0
    # Too few steps to fill an empty table to its min_size.
    greenroom.run("train", "--resume", "run", "--inline", f"stop.steps={stored['env_steps'] + 80}")
    assert greenroom.summary()["updates"] > stored["updates"]


class Roles:
    """A learner and its shards, started by hand."""

    def __init__(self, greenroom):
        self.greenroom = greenroom

    def learner(self, *arguments):
        return self.greenroom.start("learner", "config.yaml", *DQN, *arguments)

    def actor(self):
        return self.greenroom.start("actor", "--learner", "run")

    def shard(self, folder):
        shard = self.greenroom.start("replay", "--learner", "run", "--dir", folder)
        self.metrics(shard)
        return shard

    def metrics(self, shard):
        """Waits until the shard has joined and has its table."""

        def look():
            processes = self.greenroom.status().get("processes", [])
            pages = [scrape(p["metrics_url"]) for p in processes if p["pid"] == shard.pid]
            return next((page for page in pages if ITEMS in page), None)

        return wait_for(look)

    def fill(self, shard, items):
        """Leaves the shard with no actor, and returns what it then holds."""
        actor = self.actor()
        wait_for(lambda: self.metrics(shard)[ITEMS] >= items and self.greenroom.updates())
        stop(actor)
        wait_for(lambda: not self.greenroom.pids("actor"))
        return self.metrics(shard)[ITEMS]


def stop(process):
    process.terminate()
    assert process.wait(PATIENCE) == 0, process.output()


def test_a_resumed_run_learns_from_its_shards_snapshot_before_any_actor_comes(greenroom):
    roles = Roles(greenroom)
    learner = roles.learner("replay.snapshot_seconds=1e6")
    shard = roles.shard("shard")
    items = roles.fill(shard, 1500)
    stop(shard)
    stop(learner)
    before = greenroom.summary()["updates"]

    learner = roles.learner("replay.snapshot_seconds=0.05")
    shard = roles.shard("shard")
    assert roles.metrics(shard)[ITEMS] >= items
    wait_for(lambda: greenroom.updates() > before)
    stop(learner)
    assert greenroom.summary()["updates"] - before < 100

    # The shard is alive all through a restart with other options.
    roles.learner("replay.capacity=1200", "replay.snapshot_seconds=0.05")
    wait_for(lambda: roles.metrics(shard)[ITEMS] == 1200)
    assert "capacity (1000000 -> 1200)" in shard.output()


def test_train_keeps_each_shards_items_for_a_resume(greenroom):
    process = greenroom.start_training(*DQN, "dqn.n_step=1", "replay.shards=2")
    wait_for(lambda: len(list(greenroom.run_dir.glob("replay/*/transitions"))) == 2)
    greenroom.run("stop", "run")
    assert process.wait(PATIENCE) == 0
    first = greenroom.summary()
    greenroom.start("train", "--resume", "run")

    def restored():
        logs = "".join(path.read_text() for path in greenroom.run_dir.glob("logs/replay-*.log"))
        counts = [int(count) for count in re.findall(r"restored (\d+) items", logs)]
        return len(counts) == 2 and sum(counts)

    assert wait_for(restored) >= first["env_steps"] - first["discarded_steps"]


def test_replay_comes_back_whole_with_any_number_of_shards(greenroom):
    full = ("dqn.n_step=1", "replay={capacity: 1200, min_size: 500, samples_per_insert: 1}")
    greenroom.train(*DQN, *full, "replay.shards=2", "stop.steps=6000")

    def held(count):
        processes = greenroom.status().get("processes", [])
        pages = [scrape(p["metrics_url"]) for p in processes if p["role"] == "replay"]
        items = [page[ITEMS] for page in pages if ITEMS in page]
        return len(items) == count and items

    # With no actor, all that the shards hold was restored. The launchers' folders are `replay-N`.
    for count, prefix in [(1, "replay/"), (3, "replay/"), (2, "replay-"), (2, "replay/")]:
        (greenroom.run_dir / "finished").unlink(missing_ok=True)
        arguments = [*DQN, *full, f"replay.shards={count}", "stop.steps=1e6"]
        folders = [f"run/{prefix}{n}" for n in range(count)]
        roles = [greenroom.start("replay", "--learner", "run", "--dir", own) for own in folders]
        roles.append(greenroom.start("learner", "config.yaml", *arguments))
        assert wait_for(lambda count=count: held(count)) == [1200 / count] * count
        for role in roles:
            stop(role)


@pytest.mark.parametrize("env", ["cartpole", "gym:CartPole-v1"])
def test_replay_follows_a_run_to_and_from_inline(greenroom, env):
    table = ("dqn.n_step=1", "replay={min_size: 500, samples_per_insert: 1}")
    steps = greenroom.train("--inline", f"env={env}", *DQN, *table, "stop.steps=3000")["env_steps"]
    for words in (["--inline"], ["replay.shards=2"], ["--inline"]):
        greenroom.run("train", "--resume", "run", *words, f"stop.steps={steps + 1000}")
        # So short a run may end before both shards have joined and been counted.
        if words == ["--inline"]:
            assert greenroom.metrics()[-1]["replay_items"] > steps
        steps = greenroom.summary()["env_steps"]


def test_a_killed_shard_comes_back_with_its_last_snapshot(greenroom):
    roles = Roles(greenroom)
    roles.learner("replay.snapshot_seconds=0.05")
    shard = roles.shard("shard")
    actor = roles.actor()
    items = wait_for(lambda: (held := roles.metrics(shard)[ITEMS]) > 1000 and held)
    saves = roles.metrics(shard)[SNAPSHOTS]
    wait_for(lambda: roles.metrics(shard)[SNAPSHOTS] >= saves + 2)
    assert roles.metrics(shard)["greenroom_replay_snapshot_failures_total"] == 0
    second = greenroom.run("replay", "--learner", "run", "--dir", "shard", status=2)
    assert "give each its own --dir" in second.stderr
    shard.kill()
    stop(actor)
    assert roles.metrics(roles.shard("shard"))[ITEMS] >= items


def test_training_goes_on_when_the_shard_that_is_left_cannot_hold_min_size(greenroom):
    roles = Roles(greenroom)
    roles.learner("replay={shards: 2, capacity: 1200, min_size: 1000}")
    first, second = roles.shard("first"), roles.shard("second")
    roles.actor()
    greenroom.wait_for_progress(actors=1)
    first.kill()
    wait_for(lambda: greenroom.pids("replay") == [second.pid])
    greenroom.wait_for_progress(actors=1)


def test_the_end_of_a_run_saves_and_another_run_cannot_take_the_snapshot(greenroom):
    roles = Roles(greenroom)
    learner = roles.learner("stop.steps=1200")
    shard = roles.shard("shard")
    roles.actor()
    assert (learner.wait(PATIENCE), shard.wait(PATIENCE)) == (0, 0)
    first_run = json.loads((greenroom.run_dir / "run.json").read_text())["run_id"]
    shutil.rmtree(greenroom.run_dir)
    roles.learner()
    refusal = greenroom.run("replay", "--learner", "run", "--dir", "shard", status=2)
    assert f"it is a snapshot of run {first_run}" in refusal.stderr


def test_a_queue_leaves_no_snapshot(greenroom):
    learner = greenroom.start("learner", "config.yaml", "stop.steps=1000")
    shard = greenroom.start("replay", "--learner", "run", "--dir", "shard")
    greenroom.start("actor", "--learner", "run")
    assert (learner.wait(PATIENCE), shard.wait(PATIENCE)) == (0, 0)
    assert [path.name for path in (greenroom.folder / "shard").iterdir()] == ["shard.lock"]


def test_a_server_alone_restores_the_stored_version_1_snapshot_under_its_own_config(greenroom):
    shutil.copytree(ROOT / "tests/data/snapshot-v1", greenroom.folder / "shard")
    command = ("replay", "tables.yaml", "--dir", "shard")

    def configure(options):
        (greenroom.folder / "tables.yaml").write_text(f"tables: {{images: {{{options}}}}}\n")

    def items_served():
        server = greenroom.start(*command)
        where = json.loads(wait_for(lambda: re.search(r"\{.*\}\n", server.output()))[0])
        items = scrape(where["metrics_url"])['greenroom_replay_items{table="images"}']
        stop(server)
        return items

    configure("length: 3, frame_stack: 2")
    assert "length (2 -> 3)" in greenroom.run(*command, status=2).stderr
    configure("length: 2, frame_stack: 2, capacity: 4")
    assert items_served() == 4
    configure("length: 2, frame_stack: 2")
    assert items_served() == 4
    max((greenroom.folder / "shard/images").glob("index-*")).write_text("torn")
    assert items_served() == 4
    assert "falling back on" in greenroom.started[-1].output()
