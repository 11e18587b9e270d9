"""Prints the optimiser steps a second of bench/micro/update_bench.cc's work, in eager PyTorch.

python bench/update_in_pytorch.py mlp|cnn cpu|cuda

It has PyTorch's faster settings: fused Adam, channels-last images, cuDNN's search, pinned memory,
and no value read on the host within a batch.
"""

import math
import sys
import time

import torch
from torch import Tensor, nn

SECONDS = 3
STEPS, ENVIRONMENTS, EPOCHS, MINIBATCH, ACTIONS = 128, 8, 4, 256, 6
GAMMA, LAMBDA, CLIP = 0.99, 0.95, 0.2


def mlp(outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(17, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs)
    )


def nature_cnn() -> nn.Module:
    layers: list[nn.Module] = []
    for shape in [(4, 32, 8, 4), (32, 64, 4, 2), (64, 64, 3, 1)]:
        layers += [nn.Conv2d(*shape), nn.ReLU(inplace=True)]
    trunk = nn.Sequential(*layers, nn.Flatten(), nn.Linear(3136, 512), nn.ReLU(inplace=True))
    return trunk.to(memory_format=torch.channels_last)


class Ppo:
    def __init__(self, images: bool, device: str) -> None:
        self.images, self.device = images, device
        self.trunk = nature_cnn() if images else nn.Identity()
        self.actor = nn.Linear(512, ACTIONS) if images else mlp(ACTIONS)
        self.critic = nn.Linear(512, 1) if images else mlp(1)
        self.weights = list(
            nn.ModuleList([self.trunk, self.actor, self.critic]).to(device).parameters()
        )
        self.adam = torch.optim.Adam(self.weights, lr=3e-4, eps=1e-5, fused=True)

    def encode(self, observations: Tensor) -> Tensor:
        if not self.images:
            return observations
        return self.trunk(
            observations.to(torch.float32, memory_format=torch.channels_last).div_(255)
        )

    def targets(self, observations: Tensor, rewards: Tensor) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            parts = observations.split(MINIBATCH) if self.images else [observations]
            values = self.critic(torch.cat([self.encode(part) for part in parts])).view(
                STEPS + 1, -1
            )
        advantages = rewards + GAMMA * values[1:] - values[:-1]
        for t in reversed(range(STEPS - 1)):
            advantages[t].add_(advantages[t + 1], alpha=GAMMA * LAMBDA)
        returns = (advantages + values[:-1]).flatten()
        return returns, ((advantages - advantages.mean()) / (advantages.std() + 1e-8)).flatten()

    def learn(self, batch: list[Tensor]) -> int:
        """Returns the count of optimiser steps, once the policy's weights are on the host."""
        observations, actions, old_log_probs, rewards = (
            part.to(self.device, non_blocking=True) for part in batch
        )
        returns, advantages = self.targets(observations, rewards)
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(returns), device=self.device).split(MINIBATCH):
                features = self.encode(observations[rows])
                log_probs = self.actor(features).log_softmax(1)
                ratios = (log_probs.gather(1, actions[rows]).squeeze(1) - old_log_probs[rows]).exp()
                own = advantages[rows]
                gain = torch.minimum(ratios * own, ratios.clamp(1 - CLIP, 1 + CLIP) * own).mean()
                entropy = -(log_probs.exp() * log_probs).sum(1).mean()
                errors = self.critic(features).squeeze(1) - returns[rows]
                self.adam.zero_grad()
                (0.5 * errors.square().mean() - gain - 0.0 * entropy).backward()
                nn.utils.clip_grad_norm_(self.weights, 0.5)
                self.adam.step()
        torch.cat([weight.detach().flatten() for weight in self.weights]).cpu()
        return EPOCHS * len(returns) // MINIBATCH


def main() -> None:
    network, device = sys.argv[1:]
    images, rows = network == "cnn", STEPS * ENVIRONMENTS
    torch.manual_seed(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False  # As Greenroom's `precision: float32`.
    batch = [
        torch.randint(256, (rows + ENVIRONMENTS, 4, 84, 84), dtype=torch.uint8)
        if images
        else torch.randn(rows + ENVIRONMENTS, 17),
        torch.randint(ACTIONS, (rows, 1)),
        torch.full((rows,), -math.log(ACTIONS)),
        torch.randn(STEPS, ENVIRONMENTS),
    ]
    if device != "cpu":
        batch = [part.pin_memory() for part in batch]
    ppo = Ppo(images, device)
    for _ in range(1 if device == "cpu" else 5):
        ppo.learn(batch)
    start, updates = time.perf_counter(), 0
    while time.perf_counter() < start + SECONDS:
        updates += ppo.learn(batch)
    print(f"{updates / (time.perf_counter() - start):.1f}")


if __name__ == "__main__":
    main()
