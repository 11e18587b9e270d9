"""Modules of the kinds that users bring. riddles.py has a task for each."""

import torch
from torch import nn


class Transformer(nn.Module):
    def __init__(self, space, width=16):
        super().__init__()
        self.embed = nn.Linear(space.shape[-1], width)
        self.summary = nn.Parameter(torch.zeros(1, 1, width))
        layer = nn.TransformerEncoderLayer(width, 2, 2 * width, activation="gelu", batch_first=True)
        self.layers = nn.TransformerEncoder(layer, 1)

    def forward(self, things):
        tokens = torch.cat([self.summary.expand(len(things), -1, -1), self.embed(things)], 1)
        absent = nn.functional.pad(things[..., 0] < 0.1, (1, 0))
        return self.layers(tokens, src_key_padding_mask=absent)[:, 0]


def lidar(space, activation=nn.ReLU):
    return nn.Sequential(
        nn.Unflatten(1, (1, space.shape[0])),
        nn.Conv1d(1, 16, 7, padding=3, padding_mode="circular"),
        activation(),
        nn.AdaptiveMaxPool1d(1),
        nn.Flatten(),
    )


class Messages(nn.Module):
    """Both rounds have the same weights."""

    def __init__(self, space):
        super().__init__()
        self.embed = nn.Linear(space["nodes"].shape[1], 16)
        self.rounds = nn.ModuleList([nn.Linear(32, 16), nn.Linear(32, 16)])
        self.rounds[1].weight = self.rounds[0].weight
        self.register_buffer("others", ~torch.eye(space["edges"].n[0], dtype=torch.bool))

    def forward(self, graph):
        nodes, edges = self.embed(graph["nodes"]), graph["edges"] * self.others
        edges = edges / edges.sum(-1, keepdim=True).clamp(min=1)
        for layer in self.rounds:
            nodes = nodes + layer(torch.cat([nodes, edges @ nodes], -1)).tanh()
        return nodes[:, 0]


class Table(nn.Module):
    def __init__(self, space):
        super().__init__()
        self.table = nn.Embedding(space.high.max() + 1, 8)

    def forward(self, words):
        return nn.functional.dropout(self.table(words.long()), 0.5).view(words.size(0), -1)


def _stage(inputs, outputs):
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    """Its stem is as if pretrained."""

    def __init__(self, space):
        super().__init__()
        self.stem = _stage(space.shape[0], 8).requires_grad_(False)
        self.stem[1].weight.fill_(7)
        self.block = nn.Sequential(_stage(8, 8), nn.ReLU(inplace=True), _stage(8, 8))

    def forward(self, images):
        with torch.no_grad():
            x = self.stem(images).relu_()
        y = self.block(x)
        y += x
        return y.relu().amax((2, 3))


class Small(nn.Module):
    """For any vector, with a frozen layer, a batch norm and dropout."""

    def __init__(self, space):
        super().__init__()
        self.first = nn.Linear(space.shape[0], 16).requires_grad_(False)
        self.rest = nn.Sequential(nn.BatchNorm1d(16), nn.Dropout(0.5), nn.Linear(16, 16), nn.Tanh())

    def forward(self, x):
        return self.rest(self.first(x))
