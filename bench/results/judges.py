"""Judges the policy of a game by players that are not Greenroom's. bench/learning runs it.

Its arguments are a judge's name and a run folder. It prints a score, and then a note.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import greenroom
import numpy as np
import pyspiel
from open_spiel.python.algorithms.exploitability import exploitability
from open_spiel.python.policy import TabularPolicy

GAMES_AGAINST_SEARCH = 400
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]

Board = tuple[int, ...]  # 1 where the player to move has a mark, and -1 where the other has.


def load_spiel(run: greenroom.Run) -> tuple[Any, list[greenroom.Policy]]:
    config = run.config
    game = pyspiel.load_game(config["env"].removeprefix("openspiel:"), config["env_args"])
    return game, [run.policy(agent=f"player_{i}") for i in range(game.num_players())]


def judge_poker(run: greenroom.Run) -> tuple[float, str]:
    game, policies = load_spiel(run)
    table = TabularPolicy(game)
    uniform = exploitability(game, table)
    for row, state in zip(table.action_probability_array, table.states, strict=True):
        seen = np.reshape(state.information_state_tensor(), game.information_state_tensor_shape())
        row[:] = policies[state.current_player()].probabilities(seen, state.legal_actions_mask())
    return exploitability(game, table), f"Uniform play has {uniform:.3f}"


def wins_against_search(run: greenroom.Run, simulations: int) -> float:
    game, policies = load_spiel(run)
    wins = 0
    for seed in range(GAMES_AGAINST_SEARCH):
        rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
        bot = pyspiel.MCTSBot(game, rollouts, 2, simulations, 1000, True, seed, False)
        state, seat = game.new_initial_state(), seed % 2
        while not state.is_terminal():
            if state.current_player() == seat:
                seen = np.reshape(state.observation_tensor(), game.observation_tensor_shape())
                chances = policies[seat].probabilities(seen, state.legal_actions_mask())
                state.apply_action(int(chances.argmax()))
            else:
                state.apply_action(bot.step(state))
        wins += state.returns()[seat] > 0
    return wins / GAMES_AGAINST_SEARCH


def judge_by_search(run: greenroom.Run) -> tuple[float, str]:
    return wins_against_search(run, 100), f"{wins_against_search(run, 1000):.3f} against 1,000"


def after(board: Board, square: int) -> Board:
    return tuple(-1 if i == square else -mark for i, mark in enumerate(board))


def is_lost(board: Board) -> bool:
    return any(all(board[i] == -1 for i in line) for line in LINES)


def moves_of(board: Board) -> list[int]:
    return [] if is_lost(board) else [i for i, mark in enumerate(board) if mark == 0]


@functools.cache
def value_of(board: Board) -> int:
    return max((-value_of(after(board, i)) for i in moves_of(board)), default=-is_lost(board))


def judge_tictactoe(run: greenroom.Run) -> tuple[float, str]:
    """Plays the likeliest action through every line that an opponent can choose, in both seats."""

    def count(board: Board, policy: greenroom.Policy, ours: bool, perfect: bool) -> int:
        """The lines from here on that it loses."""
        moves = moves_of(board)
        if not moves:
            return int(ours and is_lost(board))
        if ours:
            marks = np.reshape(board, (3, 3, 1)) == [1, -1]
            seen = {"observation": marks, "action_mask": np.equal(board, 0)}
            moves = [int(policy.predict(seen, deterministic=True)[0])]
        elif perfect:
            moves = [i for i in moves if -value_of(after(board, i)) == value_of(board)]
        return sum(count(after(board, i), policy, not ours, perfect) for i in moves)

    seats = [(run.policy(agent="player_1"), True), (run.policy(agent="player_2"), False)]
    lost, lost_to_any = (
        sum(count((0,) * 9, policy, first, perfect) for policy, first in seats)
        for perfect in (True, False)
    )
    return float(lost), f"{lost_to_any} lost to any player"


JUDGES: dict[str, Callable[[greenroom.Run], tuple[float, str]]] = {
    "poker": judge_poker,
    "search": judge_by_search,
    "tictactoe": judge_tictactoe,
}

if __name__ == "__main__":
    print(*JUDGES[sys.argv[1]](greenroom.Run(sys.argv[2])), sep="\n")
