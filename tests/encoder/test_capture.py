"""What a module sees, and which are refused. For speed, these capture in the test's own process."""

import importlib
import math
from pathlib import Path

import numpy as np
import pytest
from driver import ROOT
from gymnasium import spaces

OPERATIONS = (ROOT / "python/greenroom/policy/operations.txt").read_text().split()
VECTOR = spaces.Box(-1, 1, (4,))


def part(name):
    return importlib.import_module(f"greenroom.worker.{name}")


def inputs_for(space, **changes):
    leaves = part("inspection.spaces").describe(space, spaces.Discrete(2))["observations"]
    request = {"leaves": leaves, "added": [], "normalized": [], "frame_stack": 1}
    return part("encoder.inputs").Inputs(
        request | {"channels": "auto", "is_screen": False} | changes
    )


def capture(module, space=VECTOR):
    encoder = part("encoder.tracing").Encoder(module, inputs_for(space))
    return part("encoder.capture").capture({"factory": "", "operations": OPERATIONS}, encoder)[0]


@pytest.fixture
def awkward(torch):
    return importlib.import_module("awkward_networks")


@pytest.mark.parametrize(
    ("name", "fault", "line"),
    [
        ("Branches", "depends on a tensor's value.*torch.where", "if x.sum() > 0:"),
        ("Selects", "depends on a tensor's value.*keep the shape", "x[x > 0]"),
        ("UsesNumpy", "not numpy's", "np.tanh(x.numpy())"),
        ("LoopsOverRows", "only one size of batch", "for row in range(int(x.shape[0]))"),
        ("Squeezes", "only one size of batch.*squeeze", ""),
        ("GivesThreeDimensions", r"must give \[batch, features\].*the shape \[5, 4, 1\]", ""),
        ("GivesTwoThings", r"must give \[batch, features\].*a tuple", ""),
        ("ExpectsMore", "raised RuntimeError.*Box", "self.layer(x)"),
        ("CentresTheBatch", "depend on the other rows", ""),
        ("AttendsOverTheBatch", "depend on the other rows.*batch_first", ""),
        ("HidesItsMixing", "depend on the other rows", ""),
        ("AddsNoise", "aten::randn_like.*Random numbers", "torch.randn_like(x)"),
        ("Counts", "changes its own 'calls'", ""),
        ("ReversesGradients", "other gradients.*detach", ""),
    ],
)
def test_a_refusal_names_the_fault_and_the_line(awkward, name, fault, line):
    with pytest.raises(part("channel").SetupError, match=f"(?s){fault}") as refusal:
        capture(getattr(awkward, name)())
    if line:
        source = Path(awkward.__file__).read_text().splitlines()
        start = source.index(f"class {name}(nn.Module):")
        number = next(i for i in range(start, len(source)) if line in source[i])
        assert f"awkward_networks.py, line {number + 1}: {source[number].strip()}" in str(
            refusal.value
        )


def test_dropout_is_left_out_and_reported(torch):
    networks = importlib.import_module("networks")
    small = capture(networks.Small(VECTOR))
    assert small["dropouts"] == ["rest.1"]
    assert [call["momentum"] for call in small["calls"] if "momentum" in call] == [0.1]
    words = spaces.Box(0, 9, (2,), np.int64)
    table = capture(networks.Table(words), words)
    assert table["dropouts"][0].startswith("networks.py, line ")
    assert [call for call in small["calls"] + table["calls"] if "dropout" in call["op"]] == []


def test_distances_between_things_are_taken_though_the_exporter_lacks_them(torch):
    class Distances(torch.nn.Module):
        def forward(self, things):
            apart = torch.cdist(things, things) + torch.cdist(things, -things, p=1)
            return apart.sum(1) + torch.hypot(things[..., 0], things[..., 1])

    calls = capture(Distances(), spaces.Box(-1, 1, (5, 2)))["calls"]
    assert {"aten::cdist", "aten::hypot"} <= {call["op"] for call in calls}


def test_every_listed_operation_exists_and_is_not_random(torch):
    for name in OPERATIONS:
        spellings = [name, f"_{name}", f"{name}_", f"__{name}__"]
        packets = [
            getattr(torch.ops.aten, s)
            for s in spellings
            if torch._C._jit_get_schemas_for_operator(f"aten::{s}")
        ]
        assert packets, name
        tags = [getattr(packet, each).tags for packet in packets for each in packet.overloads()]
        # These are random only by their dropout, which a capture sets to 0.
        drops = name in ("gru", "lstm", "rnn_relu", "rnn_tanh", "scaled_dot_product_attention")
        assert drops or not any(torch.Tag.nondeterministic_seeded in own for own in tags), name


def test_it_sees_what_an_extractor_of_stable_baselines_sees(torch):
    space = spaces.Dict(
        camera=spaces.Box(0, 255, (6, 7, 3), np.uint8),
        dials=spaces.MultiDiscrete([2, 3]),
        flags=spaces.MultiBinary(2),
        gear=spaces.Discrete(3, start=1),
        ids=spaces.Box(0, 9, (2,), np.int32),
        speed=spaces.Box(-math.inf, math.inf, (1,)),
    )
    inputs = inputs_for(space)
    camera = spaces.Box(0, 255, (3, 6, 7), np.uint8)
    assert inputs.space == spaces.Dict(dict(space) | {"camera": camera, "gear": spaces.Discrete(3)})
    picture = torch.arange(126, dtype=torch.uint8).reshape(1, 6, 7, 3)
    others = [[[1, 0]], [[0, 1]], [3], [[4.0, 9.0]], [[250.0]]]
    seen, _ = inputs.as_seen([picture, *map(torch.tensor, others)])
    assert torch.equal(seen.pop("camera"), picture.permute(0, 3, 1, 2) / 255)
    assert {tensor.dtype for tensor in seen.values()} == {torch.float32}
    assert {key: tensor[0].tolist() for key, tensor in seen.items()} == {
        "dials": [0, 1, 1, 0, 0],
        "flags": [0, 1],
        "gear": [0, 0, 1],
        "ids": [4, 9],
        "speed": [250],
    }


def test_a_stack_joins_channels_or_the_last_dimension(torch):
    inputs = inputs_for(
        spaces.Tuple([spaces.Box(0, 255, (6, 7, 3), np.uint8), VECTOR]), frame_stack=2
    )
    assert inputs.space == spaces.Tuple(
        [spaces.Box(0, 255, (6, 6, 7), np.uint8), spaces.Box(-1, 1, (8,))]
    )
    pictures, vectors = inputs.sample(3)
    (picture, vector), _ = inputs.as_seen([pictures, vectors])
    assert torch.equal(picture[:, 3:], pictures[:, 1].permute(0, 3, 1, 2) / 255)
    assert torch.equal(vector[:, 4:], vectors[:, 1])
