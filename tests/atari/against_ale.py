"""Plays python/greenroom/worker/atari.py beside ale-py's own environment, frame by frame."""

import gymnasium
import numpy as np
from atari import Atari


def shrunk(screen):
    """Each of 84 by 84 pixels covers 2.5 rows and 40/21 columns."""
    fine = screen.repeat(2, axis=0).repeat(21, axis=1)
    return fine.reshape(84, 5, 84, 40).mean(axis=(1, 3))


options = {"frame_skip": 4, "sticky_actions": 0.25, "noop_max": 0, "screen_size": 84}
ours = Atari("ALE/Breakout-v5", {}, life_loss=True, **options)
theirs = gymnasium.make("ALE/Breakout-v5", frameskip=1, obs_type="grayscale")
assert np.abs(ours.reset(seed=3)[0] - shrunk(theirs.reset(seed=3)[0])).max() < 0.51

random = np.random.default_rng(1)
lives_lost, ended = 0, False
while not ended:
    action = random.integers(4)
    screen, reward, ended, truncated, info = ours.step(action)
    frames = [theirs.step(action)]
    while len(frames) < 4 and not frames[-1][2]:
        frames.append(theirs.step(action))
    assert (reward, ended, truncated) == (sum(frame[1] for frame in frames), *frames[-1][2:4])
    if not ended:
        assert np.abs(screen - shrunk(np.maximum(frames[2][0], frames[3][0]))).max() < 0.51
    lives_lost += info["life_lost"]
assert lives_lost == 5

idle = Atari("ALE/Breakout-v5", {}, life_loss=False, **options | {"noop_max": 30})
idle.reset(seed=1)
starts = set()
for _ in range(10):
    idle.reset()
    starts.add(idle.ale.getEpisodeFrameNumber())
assert len(starts) > 3
assert starts <= set(range(1, 31))
