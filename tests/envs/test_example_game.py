"""examples/gems.py keeps its rules, and what its docstring says."""

import importlib

import numpy as np
import pytest
from driver import ROOT
from gymnasium.utils.env_checker import check_env


@pytest.fixture
def gems(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    return importlib.import_module("gems")


def test_greenroom_finds_it_from_the_root(greenroom):
    (greenroom.folder / "examples").symlink_to(ROOT / "examples")
    report = greenroom.run("check", "config.yaml", "env=python:examples.gems:Gems").stderr
    assert "rewards from -1 to 1" in report


def test_the_screen_shows_the_state(gems):
    check_env(gems.Gems(), skip_render_check=True)
    game = gems.Gems()
    screen, _ = game.reset(seed=1)

    def cells_of(sprite):
        centres = screen[gems.TILE // 2 :: gems.TILE, gems.TILE // 2 :: gems.TILE]
        return set(map(tuple, np.argwhere((centres == sprite[1]).all(axis=2))))

    for _ in range(gems.MAX_STEPS):
        screen, _, terminated, _, _ = game.step(gems.scripted_move(game))
        assert cells_of(gems.PLAYER_SPRITE) == {game.player}
        assert cells_of(gems.GEM_SPRITE) == game.gems
        assert cells_of(gems.LAVA_SPRITE) == game.lava
        if terminated:
            break
    assert not game.gems


def test_the_docstring_has_the_returns(gems):
    assert f"return {gems.mean_return(gems.random_move):.2f} " in gems.__doc__
    assert f"returns {gems.mean_return(gems.scripted_move):.2f}." in gems.__doc__
