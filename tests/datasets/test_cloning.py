"""`bc` and `iql`, and going on from them."""

import json

import greenroom as package
import numpy as np
import pytest
from lessons import Dial, Lock, play
from masked import Doors
from needs import need_torch
from simulators import Workshop
from tasks import Cue

DIAL = "python:lessons:Dial"


def test_every_kind_of_action_is_cloned(train):
    env = Workshop()

    def repeat(seen, _):
        gears, panel, _ = seen["panel"]
        return {"gears": gears, "hands": (panel["lamps"], panel["dial"], env.side)}

    run = train(
        algorithm="bc",
        env="python:simulators:Workshop",
        demonstrations=play(env, repeat, 500),
        bc={"batch_size": 32, "learning_rate": 3e-3},
        stop={"updates": 600},
    )
    assert run.evaluate(50)["mean_return"] > 4.8


@pytest.mark.parametrize("algorithm", ["bc", "iql"])
@pytest.mark.parametrize("source", ["info", "dict"])
def test_masks_are_read_and_obeyed(train, greenroom, algorithm, source):
    env = Doors(source)
    run = train(
        algorithm=algorithm,
        env="python:masked:doors",
        env_args={"source": source},
        demonstrations=play(env, lambda *_: np.flatnonzero(env.mask)[-1], 200),
        stop={"updates": 400},
    )
    assert run.evaluate(50)["mean_return"] == 0
    assert not (greenroom.folder / "took-a-masked-action").exists()


def test_a_memory_is_cloned(train):
    env = Cue()
    keys = {
        "algorithm": "bc",
        "env": "python:tasks:Cue",
        "demonstrations": play(env, lambda seen, _: seen["cue"] * seen["seen"][1], 100),
        "stop": {"updates": 400},
    }
    shape = {"hidden": [16], "ignore": ["cue"]}
    short = {"sequence_length": 8, "burn_in": 4, "learning_rate": 0.01}
    assert train(**keys, network=shape | {"lstm": 16}, bc=short).evaluate(50)["mean_return"] > 0.9
    assert train(**keys, network=shape, run_dir="forgets").evaluate(50)["mean_return"] < 0.4


def test_a_users_own_network_is_cloned(train, greenroom, monkeypatch):
    need_torch(greenroom.environment)
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"):
        monkeypatch.setenv(name, greenroom.environment[name])
    (greenroom.folder / "mine.py").write_text(
        "from torch import nn\ndef make(space): return nn.Sequential(nn.Linear(3, 8), nn.GELU())\n"
    )
    run = train(
        algorithm="bc",
        env=DIAL,
        network={"encoder": "python:mine:make"},
        demonstrations=Dial().shown(50),
        stop={"updates": 400},
    )
    assert run.evaluate()["mean_return"] > 0.95


def test_actions_on_a_bound_count_as_clipped(train):
    """The teacher draws from N(2, 1), within -2 and 2. Its actions' own mean is 1.6."""
    draws = np.random.default_rng(0).normal(2, 1, (4000, 1)).clip(-2, 2)
    episode = {"observations": np.ones((4000, 3)), "actions": draws}
    train(algorithm="bc", env="pendulum", demonstrations=[episode], stop={"updates": 2000})
    cloned, _ = package.load_policy("run").predict(np.ones((4000, 3), np.float32))
    assert (cloned == 2).mean() == pytest.approx(0.5, abs=0.05)
    assert cloned.std() == pytest.approx(draws.std(), abs=0.05)


def test_the_held_out_loss_shows_what_was_only_learned_by_heart(train, greenroom):
    random = np.random.default_rng(0)
    noise = [
        {"observations": random.normal(size=(2, 4)), "actions": random.integers(2, size=1)}
        for _ in range(60)
    ]
    keys = {"algorithm": "bc", "env": "cartpole", "report_seconds": 0.01}
    train(**keys, demonstrations=noise, bc={"held_out": 0.5}, stop={"updates": 2000})
    package.resume("run", inline=True, quiet=True, stop={"updates": 2050})
    last = greenroom.metrics()[-1]
    assert last["loss"] < 0.1
    assert last["held_out_loss"] > 1


@pytest.mark.parametrize("continuous", [True, False])
def test_iql_finds_the_good_actions_among_random_ones(train, continuous):
    keys = {
        "env": DIAL,
        "env_args": {"continuous": continuous},
        "demonstrations": Dial(continuous).shown(1000, skill=0),
        "network": {"hidden": [32, 32]},
        "stop": {"updates": 1500},
    }
    assert train(algorithm="iql", **keys).evaluate(20)["mean_return"] > 0.8
    assert train(algorithm="bc", **keys, run_dir="clone").evaluate(20)["mean_return"] < 0.7


@pytest.mark.parametrize(("ending", "value"), [("terminations", 1), ("truncations", 2)])
def test_a_time_limit_is_not_an_ending(train, greenroom, ending, value):
    flags = {"terminations": [False], "truncations": [False]} | {ending: [True]}
    episode = {"observations": np.zeros((2, 4)), "actions": [0], "rewards": [1]} | flags
    iql = {"gamma": 0.5, "target_rate": 0.1, "batch_size": 8, "critic_learning_rate": 0.01}
    train(algorithm="iql", env="cartpole", demonstrations=[episode], iql=iql, stop={"updates": 900})
    package.resume("run", inline=True, quiet=True, stop={"updates": 1000})
    assert greenroom.metrics()[-1]["mean_q"] == pytest.approx(value, abs=0.05)


@pytest.mark.parametrize("algorithm", ["bc", "iql"])
def test_with_no_env_a_run_has_no_actors_and_resumes_to_the_same_weights(
    greenroom, store, algorithm
):
    store(Dial().shown(30), Dial())
    greenroom.write_config(f"algorithm: {algorithm}\ndemonstrations: minari:shown-v0\n")
    said = greenroom.run("train", "config.yaml", "stop.updates=100", "learner.threads=1").stdout
    assert "with no actors" in said
    assert "30 episodes of 60 steps in all, with a mean return of 1" in said
    greenroom.run("train", "--resume", "run", "stop.updates=300")
    summary = greenroom.summary()
    assert [summary[key] for key in ("updates", "env_steps", "stop_reason")] == [300, 0, "updates"]
    greenroom.run("train", "run/config.yaml", "--inline", "run_dir=unbroken")
    assert greenroom.weights() == greenroom.weights("unbroken")

    assert "env=" in greenroom.run("eval", "run", status=2).stderr
    assert greenroom.evaluate("run", f"env={DIAL}")["mean_return"] > 0.9


@pytest.mark.parametrize("more", ["eval.episodes=2", "learners=2"])
def test_evaluations_end_a_run(greenroom, store, more):
    store(Lock.shown(), Lock())
    greenroom.write_config("algorithm: bc\nenv: python:lessons:Lock\n")
    keys = ["demonstrations=datasets/shown-v0", "eval.every_steps=100", "stop.return=1", more]
    assert greenroom.train(*keys)["stop_reason"] == "return"
    assert greenroom.evaluate("run", "--checkpoint=best")["mean_return"] == 1


def test_ppo_holds_a_clone_still_until_it_has_values(train, greenroom):
    raw = {"normalize_observations": False}  # Or else the statistics would move the policy.
    train(algorithm="bc", env=DIAL, demonstrations=Dial().shown(50), bc=raw, stop={"updates": 400})
    clone, seen = package.load_policy("run"), np.float32([1, 0, 0])
    keys = {"algorithm": "ppo", "env": DIAL, "init_from": "run"}
    ppo = raw | {"rollout_steps": 32}

    run = train(**keys, ppo=ppo, run_dir="on", stop={"steps": 8000})
    filled = greenroom.run("check", "on/config.yaml", "--config-only", "--json").stdout
    assert [json.loads(filled)["ppo"][key] for key in ("warm_up_steps", "lambda")] == [2000, 1]
    assert run.evaluate()["mean_return"] > 0.95

    def moved(name, warm_up):
        options = ppo | {"warm_up_steps": warm_up}
        train(**keys, ppo=options, run_dir=name, stop={"steps": 1000})
        after = package.load_policy(name)
        return abs(
            after.predict(seen, deterministic=True)[0] - clone.predict(seen, deterministic=True)[0]
        ).item()

    assert moved("held", 4000) == 0 < moved("free", 0)
