"""Times the two runtimes in which an actor could run a user's module, on one thread.

Neither calls Python between operations. Run it with an interpreter that has torch, onnxscript,
onnxruntime and gymnasium, from the repository's root:

PYTHONPATH=examples/encoder python bench/module_runtimes.py
"""

import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial

import onnxruntime
import torch
from attention import Attention
from forage import Forage

BATCHES = (1, 8, 64)


def microseconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=200, repeat=15)) / 200 * 1e6


def cost_of_loading(package: str) -> str:
    peak = "print(next(l for l in open('/proc/self/status') if 'VmHWM' in l).split()[1])"
    start = time.monotonic()
    kilobytes = int(subprocess.check_output([sys.executable, "-c", f"import {package}; {peak}"]))
    return f"{time.monotonic() - start:.1f} | {kilobytes / 1000:.0f}"


def main() -> None:
    torch.set_num_threads(1)
    space = Forage().observation_space
    module = Attention(space).eval().requires_grad_(False)  # type: ignore[arg-type]
    batches = [torch.randn(rows, *space.shape or ()) for rows in BATCHES]
    # As in a capture, which must have gradients.
    torch.backends.mha.set_fastpath_enabled(False)
    traced = torch.jit.freeze(torch.jit.trace(module, batches[1]))
    exported = torch.onnx.export(
        module, (batches[1],), dynamic_shapes=({0: "batch"},), input_names=["x"], verbose=False
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported.model_proto.SerializeToString(), options)
    calls = {
        "torch": [partial(traced, x) for x in batches],
        "onnxruntime": [partial(session.run, None, {"x": x.numpy()}) for x in batches],
    }
    print("| Runtime |", *(f"µs for {rows} |" for rows in BATCHES), "Seconds to load | MB |")
    with torch.inference_mode():
        for package, each in calls.items():
            times = " | ".join(f"{microseconds(call):.0f}" for call in each)
            print(f"| {package} | {times} | {cost_of_loading(package)} |")


if __name__ == "__main__":
    main()
