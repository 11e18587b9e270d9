"""The games of PettingZoo, SuperSuit and OpenSpiel themselves."""

import json

import imageio.v3 as imageio
import pytest
from needs import need_games

SHORT = ["--inline", "ppo.rollout_steps=16", "ppo.epochs=1", "stop.steps=600"]
VECTORS = """
import supersuit
from mpe2 import simple_spread_v4


def plain():
    return simple_spread_v4.parallel_env()


def agents():
    return supersuit.pettingzoo_env_to_vec_env_v1(plain())


def guarded():
    from pettingzoo.utils.conversions import aec_to_parallel_wrapper

    class Own(aec_to_parallel_wrapper):
        pass

    return Own(simple_spread_v4.env())


def many():
    return supersuit.concat_vec_envs_v1(agents(), 3)
"""


@pytest.fixture(autouse=True)
def packages(greenroom):
    need_games(greenroom.environment)


@pytest.mark.parametrize(
    ("env", "against", "policies"),
    [
        ("python:pettingzoo.classic.tictactoe_v3:env", "random", ["player"]),
        ("python:pettingzoo.classic.rps_v2:parallel_env", "random", ["player"]),
        ("python:mpe2.simple_tag_v4:env", "self", ["adversary", "agent"]),
        ("python:mpe2.simple_speaker_listener_v4:parallel_env", "self", ["speaker", "listener"]),
        ("openspiel:kuhn_poker(players=3)", "random", ["player"]),
        ("openspiel:goofspiel(num_cards=4)", "random", ["player"]),
        ("openspiel:tiny_hanabi", "self", ["player"]),
    ],
)
def test_a_game_trains_and_is_judged_as_suits_it(greenroom, env, against, policies):
    summary = greenroom.train(f"env={env}", "agents.critic=central", *SHORT)
    assert [key for key in summary if key.startswith("return/")] == [
        f"return/{name}" for name in sorted(policies)
    ]
    played = greenroom.evaluate("run", "--episodes=2", "--video=game.gif")
    assert played.get("against", "self") == against
    assert imageio.imread(greenroom.folder / "game.gif").std() > 0


def test_neither_supersuits_vectors_nor_pettingzoos_guards_change_what_is_learned(greenroom):
    (greenroom.folder / "forms.py").write_text(VECTORS)
    forms = "plain", "guarded", "agents", "many"
    for form in forms:
        greenroom.run("train", "config.yaml", f"env=python:forms:{form}", f"run_dir={form}", *SHORT)
    assert len(set(map(greenroom.weights, forms))) == 1


def test_random_poker_has_the_value_that_its_rules_give(greenroom):
    greenroom.train("env=openspiel:kuhn_poker", *SHORT, "ppo.learning_rate=0")
    keys = ["--against=random", "eval.deterministic=false", "--episodes=40000"]
    returns = greenroom.evaluate("run", *keys)["returns"]
    # Against uniform play, the first player's uniform play earns an eighth.
    assert sum(returns[::2]) / 20_000 == pytest.approx(0.125, abs=0.04)
    assert sum(returns[1::2]) / 20_000 == pytest.approx(-0.125, abs=0.04)


def test_an_openspiel_game_is_seen_by_its_information_state(greenroom):
    keys = ["env=openspiel:leduc_poker", "env_args.players=3"]
    assert "player_2 with observations {obs: Box(-inf, inf, float32[47])" in (
        greenroom.run("check", "config.yaml", *keys).stdout
    )
    stored = json.loads(greenroom.run("check", "config.yaml", *keys, "--json").stdout)
    assert stored["eval"]["against"] == "random"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("env=openspiel:kuhn", "OpenSpiel has no game 'kuhn'"),
        ("env=openspiel:kuhn_poker env_args.cards=4", "Unknown parameter 'cards'"),
        ("env=openspiel:mfg_crowd_modelling", "mean-field"),
    ],
)
def test_an_openspiel_game_that_cannot_be_played_is_refused(greenroom, keys, cause):
    assert cause in greenroom.run("check", "config.yaml", *keys.split(), status=2).stderr
