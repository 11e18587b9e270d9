"""The first code that a worker runs. It makes this package importable from its text."""

from __future__ import annotations

import gc
import importlib
import importlib.machinery
import sys
from types import ModuleType

PACKAGE = "greenroom_worker"
_NEEDS = {"video": "Pillow", "encoder.capture": "`pip install torch onnxscript onnxruntime`"}


class SourceImporter:
    """Both a finder and a loader, for `sys.meta_path`."""

    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = {
            f"{PACKAGE}.{name}".removesuffix(".__init__"): text for name, text in sources.items()
        }

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if name not in self.sources:
            return None
        is_package = any(other.startswith(f"{name}.") for other in self.sources)
        return importlib.machinery.ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, _: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = module.__name__.replace(".", "/") + ".py"
        exec(compile(self.sources[module.__name__], path, "exec"), vars(module))

    def get_source(self, name: str) -> str:
        """For tracebacks."""
        return self.sources[name]


def boot(sources: dict[str, str], job: str) -> None:
    """Runs `main` of the module `job`. `sources` has names such as "batches.singles"."""
    sys.meta_path.insert(0, SourceImporter(sources))
    channel = importlib.import_module(f"{PACKAGE}.channel")
    channel.keep_from_children()
    importlib.import_module(f"{PACKAGE}.keeper").fork_worker()
    gc.disable()  # What our imports make lasts, so looking through it is time lost.
    try:
        module = importlib.import_module(f"{PACKAGE}.{job}")
    except ImportError as missing:
        needs = _NEEDS.get(job, "numpy and gymnasium")
        channel.fail("interpreter", f"{sys.executable} needs {needs}: {missing}")
    gc.freeze()
    gc.enable()
    module.main()
