"""Tries a module and its captured forms on random observations, to see that they agree."""

from __future__ import annotations

import copy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import onnxruntime
import torch

from .program import Weight, tensors_of
from .refusal import Refusal, fixes_the_batch, line_in, mixes_rows
from .tracing import Encoder

_ROWS = 5
_BatchNorm = torch.nn.modules.batchnorm._BatchNorm


def _agree(first: torch.Tensor, second: torch.Tensor) -> bool:
    """Where the first is finite: a random observation may be one that the module cannot take."""
    finite = first.isfinite()
    if first.shape != second.shape or not finite.any():
        return bool(first.shape == second.shape)
    return bool((first - second)[finite].abs().max() <= 1e-3 * first[finite].abs().max() + 1e-5)


def _act(encoder: Encoder, columns: list[torch.Tensor]) -> torch.Tensor:
    try:
        return encoder([column.clone() for column in columns])
    except Refusal:
        raise
    except Exception as error:
        raise Refusal(
            f"on a batch of {len(columns[0])}, the module raised {type(error).__name__}: {error}",
            f"It was given floats for the space {encoder.inputs.space}, with a batch dimension",
            line_in(traceback.extract_tb(error.__traceback__)),
        ) from None


def _changed_by_a_call(encoder: Encoder) -> list[str]:
    before = copy.deepcopy(encoder.module.state_dict())
    _act(encoder, encoder.inputs.sample(_ROWS, seed=1))
    return [
        name
        for name, tensor in encoder.module.state_dict().items()
        if isinstance(tensor, torch.Tensor) and (tensor != before[name]).any()
    ]


def _is_frozen(encoder: Encoder, name: str) -> bool:
    """A layer with no parameters is as the nearest layer around it that has some."""
    while not (parameters := list(encoder.module.get_submodule(name).parameters())) and name:
        name = name.rpartition(".")[0]
    return bool(parameters) and not any(parameter.requires_grad for parameter in parameters)


def settle(encoder: Encoder) -> dict[int, float]:
    """Leaves it ready to act. Returns each moving batch norm's momentum, by its mean's address."""
    _act(encoder.eval(), encoder.inputs.sample(_ROWS))  # Lazy layers take their shapes.
    state = copy.deepcopy(encoder.module.state_dict())
    changed = _changed_by_a_call(encoder)
    layers = dict(encoder.train().module.named_modules())
    norms = {name: layer for name, layer in layers.items() if isinstance(layer, _BatchNorm)}
    momenta = {
        norm.running_mean.data_ptr(): 0.1 if norm.momentum is None else norm.momentum
        for name, norm in norms.items()
        if norm.training and norm.track_running_stats and not _is_frozen(encoder, name)
    }
    for norm in norms.values():
        norm.eval()
    if changed := changed or _changed_by_a_call(encoder):
        raise Refusal(
            f"the module changes its own '{changed[0]}' as it runs",
            "Only batch norm may keep statistics. For the observation's, set the algorithm's "
            "normalize_observations; for a memory, network.lstm",
        )
    encoder.eval().module.load_state_dict(state)
    return momenta


def changes_its_inputs(encoder: Encoder) -> bool:
    columns = encoder.inputs.sample(_ROWS)
    versions = [column._version for column in columns]
    encoder(columns)
    return versions != [column._version for column in columns]


@contextmanager
def _as_if_trained(weights: list[Weight]) -> Iterator[None]:
    """A layer that starts at 0 would hide what comes before it."""
    learned = [(weight.tensor.data, weight.stored.clone()) for weight in weights if weight.learned]
    for tensor, _ in learned:
        tensor.add_(torch.randn_like(tensor), alpha=0.01)
    yield
    for tensor, first in learned:
        tensor.copy_(first)


def _run_graph(exported: torch.export.ExportedProgram, columns: list[torch.Tensor]) -> Any:
    own = [tensor for _, tensor in tensors_of(exported).values()]
    try:
        return exported.graph_module(*own, *(column.clone() for column in columns))[0]
    except (RuntimeError, IndexError) as error:
        raise fixes_the_batch(f"On a batch of {len(columns[0])}: {error}") from None


def _gradients(features: torch.Tensor, weights: list[Weight]) -> torch.Tensor:
    learned = [weight.tensor for weight in weights if weight.learned]
    if not learned or not features.requires_grad:
        return torch.zeros(0)
    slopes = torch.arange(features.numel()).cos().view(features.shape)
    parts = torch.autograd.grad(features, learned, slopes, materialize_grads=True)
    return torch.cat([part.flatten() for part in parts])


def check_capture(
    encoder: Encoder, exported: torch.export.ExportedProgram, weights: list[Weight]
) -> None:
    columns = encoder.inputs.sample(_ROWS)
    with _as_if_trained(weights):
        features, captured = _act(encoder, columns), _run_graph(exported, columns)
        if not _agree(features, captured):
            raise Refusal(
                "the module gives other features than its capture does",
                "Its forward must depend only on its input and its tensors, and not on a counter, "
                "the size of the batch, or random numbers",
            )
        alone = [_run_graph(exported, [x[i : i + 1] for x in columns]) for i in range(_ROWS)]
        if any(row.shape != features[:1].shape for row in alone):
            raise fixes_the_batch("A batch of 1 loses its dimension, as squeeze() would make it")
        if not _agree(features, torch.cat(alone)):
            raise mixes_rows()
        if not _agree(_gradients(features, weights), _gradients(captured, weights)):
            raise Refusal(
                "the module has other gradients than its capture does",
                "In place of a hook or an autograd.Function, use detach(): "
                "x + (x.round() - x).detach() rounds, and passes the gradient through",
            )


def check_onnx(encoder: Encoder, model: bytes, weights: list[Weight]) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    advice = "Write that part with other operations, on float32"
    with _as_if_trained(weights):
        floats = [weight.stored for weight in weights if weight.stored.dtype == torch.float32]
        try:
            session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            results = [
                session.run(None, {f"x{i}": x.numpy() for i, x in enumerate(columns + floats)})[0]
                for columns in (encoder.inputs.sample(1), encoder.inputs.sample(_ROWS))
            ]
        except Exception as error:
            raise Refusal(
                f"ONNX Runtime cannot run the module for actors: {error}", advice
            ) from None
        for result in results:
            if not _agree(_act(encoder, encoder.inputs.sample(len(result))), torch.tensor(result)):
                raise Refusal("the module gives other features in ONNX Runtime, for actors", advice)
