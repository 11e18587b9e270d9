"""Draws the trainers' rates on each job as an SVG of bars."""

from html import escape

Rates = dict[str, float]  # Steps a second, by trainer. Greenroom's comes first.

WIDTH, LEFT, LONGEST, ROW = 640, 130, 400, 17
OURS, THEIRS = "#0072b2", "#999"


def draw(jobs: dict[str, Rates]) -> str:
    """Each job has a scale of its own."""
    parts, y = [], 8
    for job, rates in jobs.items():
        y += ROW
        parts.append(f'<text x="{LEFT}" y="{y - 4}" font-weight="bold">{escape(job)}</text>')
        for index, (trainer, rate) in enumerate(rates.items()):
            length = round(LONGEST * rate / max(rates.values()))
            colour = THEIRS if index else OURS
            label = f"{float(f'{rate:.3g}'):,.0f} steps/s"
            parts += [
                f'<text x="{LEFT - 6}" y="{y + 11}" text-anchor="end">{escape(trainer)}</text>',
                f'<rect x="{LEFT}" y="{y}" width="{length}" height="{ROW - 3}" fill="{colour}"/>',
                f'<text x="{LEFT + length + 6}" y="{y + 11}">{label}</text>',
            ]
            y += ROW
        y += 6
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    return "\n".join([*head, *parts, "</svg>\n"])
