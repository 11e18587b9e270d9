"""Reads the maps under `deploy:`, which `greenroom check` passes on unexamined."""

import difflib
import json
import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NoReturn

from .errors import UsageError

ROLES = ("learner", "replay", "actor", "evaluator")
# A follower is a learner other than rank 0. It has no options of its own.
PROCESS_ROLES = (*ROLES, "follower")
MEBIBYTES = {"M": 1, "G": 1 << 10, "T": 1 << 20}


def suggest(word: str, choices: Collection[str]) -> str:
    close = difflib.get_close_matches(word, choices, 1)
    return f"did you mean '{close[0]}'?" if close else f"the choices are {', '.join(choices)}"


class Fields:
    """One map. After reading every key that it may have, call `finish` on the outermost."""

    def __init__(self, path: str, values: object) -> None:
        if values is not None and not isinstance(values, dict):
            raise UsageError(f"{path} must be a map, not {json.dumps(values)}")
        self.path = path
        self._values: dict[str, Any] = values or {}
        self._known: dict[str, None] = {}  # In order, and once though a key may be read twice.
        self._sections: list[Fields] = []

    def _take(self, key: str, default: object = None) -> Any:
        self._known[key] = None
        value = self._values.get(key)
        return default if value is None else value

    def refuse(self, key: str, wanted: str) -> NoReturn:
        found = json.dumps(self._values.get(key), ensure_ascii=False)
        raise UsageError(f"{self.path}.{key} must be {wanted}, not {found}")

    def text(
        self, key: str, default: str = "", form: str = r"[^\0\n]*", wanted: str = "one line of text"
    ) -> str:
        value = self._take(key)
        if value is None:
            return default
        if type(value) not in (str, int) or not re.fullmatch(form, str(value)):
            self.refuse(key, wanted)
        return str(value)

    def script(self, key: str) -> str:
        return self.text(key, form=r"[^\0]*", wanted="text for bash")

    def choice(self, key: str, choices: Collection[str], default: str) -> str:
        return self.text(key, default, "|".join(choices), f"one of {', '.join(choices)}")

    def texts(self, key: str, form: str = r"[^\0\n]+", wanted: str = "a list of text") -> list[str]:
        values = self._take(key, [])
        if not isinstance(values, list) or not all(
            type(value) in (str, int) and re.fullmatch(form, str(value)) for value in values
        ):
            self.refuse(key, wanted)
        return [str(value) for value in values]

    def whole(self, key: str, default: int, low: int = 0, high: int = 100_000) -> int:
        value = self._take(key)
        if value is None:
            return default
        if type(value) not in (int, float) or not low <= value <= high or value % 1:
            self.refuse(key, f"a whole number from {low} to {high}")
        return int(value)

    def positive(self, key: str) -> float:
        """0 if it is absent."""
        value = self._take(key)
        if value is not None and (type(value) not in (int, float) or not 0 < value < math.inf):
            self.refuse(key, "a number above 0")
        return float(value or 0)

    def mebibytes(self, key: str) -> int:
        """0 if it is absent."""
        form = r"(?=.*[1-9])(\d{1,9}(?:\.\d+)?) ?([MGT])i?B?"
        size = re.fullmatch(form, self.text(key, "", form, "a size such as 512M or 4G"))
        return math.ceil(float(size[1]) * MEBIBYTES[size[2]]) if size else 0

    def flag(self, key: str, default: bool) -> bool:
        value = self._take(key, default)
        if not isinstance(value, bool):
            self.refuse(key, "true or false")
        return value

    def free_map(self, key: str) -> dict[str, Any]:
        value = self._take(key, {})
        if not isinstance(value, dict):
            self.refuse(key, "a map")
        return value

    def free_maps(self, key: str) -> list[dict[str, Any]]:
        values = self._take(key, [])
        if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
            self.refuse(key, "a list of maps")
        return values

    def section(self, key: str) -> "Fields":
        self._sections.append(Fields(f"{self.path}.{key}", self._take(key)))
        return self._sections[-1]

    def role_sections(self) -> dict[str, "Fields"]:
        """An evaluator that has no options of its own takes the actors'."""
        sections = {role: self.section(role) for role in ROLES}
        return sections | {"evaluator": sections["evaluator"] or sections["actor"]}

    def __bool__(self) -> bool:
        return bool(self._values)

    def finish(self) -> None:
        for key in self._values:
            if key not in self._known:
                raise UsageError(f"unknown key '{self.path}.{key}'; {suggest(key, self._known)}")
        for section in self._sections:
            section.finish()


@dataclass(frozen=True)
class Resources:
    """What one process asks for. 0 leaves it to the engine."""

    cpus: float
    mebibytes: int
    gpus: int

    @staticmethod
    def read(fields: Fields) -> "Resources":
        return Resources(
            fields.positive("cpus"), fields.mebibytes("memory"), fields.whole("gpus", 0, high=64)
        )
