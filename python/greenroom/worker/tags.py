"""What `env_args` may hold and JSON cannot. common/yaml/tagged_scalar.h has the notation."""

from __future__ import annotations

import json
import math
import re
from typing import Any

_NOT_FINITE = {".inf": math.inf, "-.inf": -math.inf, ".nan": math.nan}
_TAGGED = re.compile(
    r"!!(?:int (-?[0-9]+)|float (-?\.inf|\.nan|-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?)"
    r"|bool (true|false))"
)


def tag(value: bool | int | float) -> str:
    if isinstance(value, float):
        return "!!float " + str(float(value)).replace("inf", ".inf").replace("nan", ".nan")
    return f"!!{'bool' if isinstance(value, bool) else 'int'} {json.dumps(value)}"


def untagged(value: Any) -> Any:
    """Of a whole value from JSON."""
    if isinstance(value, dict):
        return {untagged(key): untagged(part) for key, part in value.items()}
    if isinstance(value, list):
        return [untagged(part) for part in value]
    if not isinstance(value, str) or not (match := _TAGGED.fullmatch(value)):
        return value
    whole, number, flag = match.groups()
    if number:
        return _NOT_FINITE.get(number) or float(number)
    return int(whole) if whole else flag == "true"
