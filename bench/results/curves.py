"""Draws learning curves as a small SVG."""

import math
from html import escape

Curve = list[tuple[int, float]]  # Steps, and the return there.

WIDTH, HEIGHT = 270, 160
LEFT, RIGHT, TOP, BOTTOM = 44, 252, 26, 138
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")


def short_count(count: int) -> str:
    if count >= 1_000_000:
        return f"{count / 1e6:.2g}M"
    return f"{count / 1e3:.0f}k" if count >= 1000 else str(count)


def ticks_around(low: float, high: float) -> list[float]:
    """A few round numbers, from `low` or less to `high` or more."""
    high = max(high, low + 1e-3)
    least = (high - low) / 4
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * factor for factor in (1, 2, 2.5, 5, 10) if unit * factor >= least)
    return [step * i for i in range(math.floor(low / step), math.ceil(high / step) + 1)]


def draw(title: str, curves: list[Curve], steps: int, target: float) -> str:
    """A line for each curve, and a dashed one at `target`."""
    values = [target, *(value for curve in curves for _, value in curve)]
    ticks = ticks_around(min(values), max(values))

    def x(step: int) -> int:
        return round(LEFT + (RIGHT - LEFT) * step / steps)

    def y(value: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * (value - ticks[0]) / (ticks[-1] - ticks[0]))

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        'font-family="sans-serif" font-size="10">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="16" font-size="12">{escape(title)}</text>',
    ]
    for tick in ticks:
        parts.append(f'<path d="M{LEFT} {y(tick)}H{RIGHT}" stroke="#ddd"/>')
        parts.append(f'<text x="{LEFT - 4}" y="{y(tick) + 3}" text-anchor="end">{tick:g}</text>')
    for step in (0, steps // 2, steps):
        place = f'x="{x(step)}" y="{BOTTOM + 14}" text-anchor="middle"'
        parts.append(f"<text {place}>{short_count(step)}</text>")
    parts.append(f'<path d="M{LEFT} {y(target)}H{RIGHT}" stroke="#555" stroke-dasharray="4 3"/>')
    for index, curve in enumerate(curves):
        points = " ".join(f"{x(step)},{y(value)}" for step, value in curve)
        colour = COLOURS[index % len(COLOURS)]
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}"/>')
    return "\n".join([*parts, "</svg>\n"])
