"""Finds the function or class that a config names as MODULE:FACTORY."""

from __future__ import annotations

import importlib
import os
import sys
from typing import Any, Callable

from .channel import SetupError


def imported(target: str) -> Callable[..., Any]:
    module_name, _, factory_name = target.partition(":")
    if not module_name or not factory_name:
        raise SetupError("write it as python:MODULE:FACTORY")
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not (module_name + ".").startswith(f"{error.name}."):
            raise
        raise SetupError(
            f"{sys.executable} finds no module '{module_name}' in {os.getcwd()} or on PYTHONPATH"
        ) from None
    factory: Callable[..., Any] | None = getattr(module, factory_name, None)
    if not callable(factory):
        raise SetupError(f"module '{module_name}' has no function or class '{factory_name}'")
    return factory
