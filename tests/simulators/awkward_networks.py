"""Modules for a vector of 4, each with a fault for which it must be refused."""

import numpy as np
import torch
from torch import nn


class Branches(nn.Module):
    def __init__(self, _space=None):
        super().__init__()

    def forward(self, x):
        if x.sum() > 0:
            return x
        return -x


class Selects(nn.Module):
    def forward(self, x):
        return x * x[x > 0].mean()


class UsesNumpy(nn.Module):
    def forward(self, x):
        return torch.tensor(np.tanh(x.numpy()))


class LoopsOverRows(nn.Module):
    def forward(self, x):
        return torch.stack([x[row] for row in range(int(x.shape[0]))])


class Squeezes(nn.Module):
    def forward(self, x):
        return x.unsqueeze(2).squeeze()


class GivesThreeDimensions(nn.Module):
    def forward(self, x):
        return x.unsqueeze(2)


class GivesTwoThings(nn.Module):
    def forward(self, x):
        return x, x


class ExpectsMore(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(5, 2)

    def forward(self, x):
        return self.layer(x)


class CentresTheBatch(nn.Module):
    def forward(self, x):
        return x - x.mean(0)


class AttendsOverTheBatch(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(2, 1)

    def forward(self, x):
        x = x.reshape(-1, 2, 2)
        return self.attention(x, x, x)[0].flatten(1)


class HidesItsMixing(nn.Module):
    """It would begin only once the gate had learned."""

    def __init__(self):
        super().__init__()
        self.gate = nn.Parameter(torch.zeros(4))

    def forward(self, x):
        return x + self.gate * x.sum(0)


class AddsNoise(nn.Module):
    def forward(self, x):
        return x + torch.randn_like(x)


class Counts(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        self.calls += 1
        return x


class _Reversed(torch.autograd.Function):
    @staticmethod
    def forward(_context, x):
        return x * 1

    @staticmethod
    def backward(_context, gradient):
        return -gradient


class ReversesGradients(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 2)

    def forward(self, x):
        return _Reversed.apply(self.layer(x))
