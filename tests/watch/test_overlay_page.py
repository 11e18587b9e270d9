"""The page that `greenroom dashboard` serves, in Chromium."""

import json

import pytest
from driver import Greenroom, wait_for
from served import dashboard_url

FRAME = "[data-key=mean_return] .frame"
LAST_TICK = "+[...e.querySelectorAll('text.x')].at(-1).textContent"
MINUS = "\N{MINUS SIGN}"

ODD_SIMULATOR = """
from simulators import Counter


class Odd(Counter):
    def step(self, action):
        return *super().step(action)[:4], {"<img src=key>": 7}


globals()["<img>"] = Odd
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Two runs' folders. The second is twice as long, and both report after every batch."""
    driver = Greenroom(tmp_path_factory.mktemp("runs"))
    for name, algorithm, steps in [("short", "ppo", 4096), ("long", "impala", 8192)]:
        overrides = [f"run_dir={name}", f"algorithm={algorithm}", f"stop.steps={steps}"]
        overrides += ["eval.every_steps=2048", "eval.episodes=1"]
        driver.run("train", "config.yaml", "--inline", "report_seconds=1e-9", *overrides)
    return [driver.folder / "short", driver.folder / "long"]


@pytest.fixture
def overlay(greenroom, page, finished):
    page.open(dashboard_url(greenroom.start("dashboard", *finished)))
    wait_for(lambda: page.texts(f"{FRAME} .line"))
    return page


def lines_of(run):
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return [line for line in lines if "mean_return" in line]


def readout(page):
    """The heading, and each run's value."""
    [heading] = page.texts(f"{FRAME} .readout .muted")
    values = map(float, page.texts(f"{FRAME} .readout b"))
    return heading, dict(zip(page.texts(f"{FRAME} .readout .name"), values, strict=True))


def test_each_run_has_its_colour_in_the_legend_and_the_charts(overlay):
    assert [row[:4] for row in overlay.rows("#legend")] == [
        ["short", "cartpole", "ppo", "finished"],
        ["long", "cartpole", "impala", "finished"],
    ]
    short, long = overlay.each(".toggle", "getComputedStyle(e).backgroundColor")
    assert short != long
    assert overlay.each(f"{FRAME} .line", "getComputedStyle(e).stroke") == [short, long]
    # Only PPO clips.
    assert overlay.each("[data-key=clip_fraction] .line", "getComputedStyle(e).stroke") == [short]
    ends = overlay.each("#Returns .frame, [data-key=clip_fraction] .frame", LAST_TICK)
    assert (ends[0], ends[-1]) == (8000, 4000)
    assert overlay.texts("#actors, #advice, .notice") == []

    overlay.click(".toggle[value='0']")
    assert overlay.each(f"{FRAME} .line", "getComputedStyle(e).stroke") == [long]
    assert overlay.texts("[data-key=clip_fraction]") == []
    overlay.click(".toggle[value='1']")
    assert overlay.texts(".chart") == []
    overlay.click("[name=choose][value='1']")
    assert overlay.texts("h1") == ["long"]


@pytest.mark.parametrize(
    ("key", "step_key"), [("mean_return", "env_steps"), ("eval_return", "eval_env_steps")]
)
def test_a_curve_is_drawn_where_its_axes_say(overlay, finished, key, step_key):
    frame = f"[data-key={key}] .frame"

    def reading(axis):
        """Turns pixels into values, by the axis's first and last labels."""
        tick = f"[+e.getAttribute('{axis}'), +e.textContent]"
        (start, low), *_, (end, high) = overlay.each(f"{frame} text.{axis}", tick)
        return lambda pixel: low + (float(pixel) - start) * (high - low) / (end - start)

    steps, value = reading("x"), reading("y")
    paths = overlay.each(f"{frame} .line", "e.getAttribute('d')")
    for path, run in zip(paths, finished, strict=True):
        xs, ys = zip(*(point.split(",") for point in path[1:].split()), strict=True)
        points = {line[step_key]: line[key] for line in lines_of(run) if key in line}
        assert [*map(steps, xs)] == pytest.approx([*points], abs=2)
        assert [*map(value, ys)] == pytest.approx([*points.values()], abs=0.5)


def test_the_readout_gives_the_recorded_values(overlay, finished):
    overlay.point_at(FRAME, across=0.3)
    heading, values = wait_for(lambda: overlay.texts(f"{FRAME} .readout b") and readout(overlay))
    step = int(heading.removeprefix("step ").replace(",", ""))
    assert 1500 < step < 3000
    for run in finished:
        lines = lines_of(run)
        gap = min(abs(line["env_steps"] - step) for line in lines)
        near = [line["mean_return"] for line in lines if abs(line["env_steps"] - step) <= gap]
        assert pytest.approx(values[run.name], rel=1e-4) in near

    overlay.point_at(FRAME, across=0.999)
    last = lines_of(finished[1])[-1]
    wait_for(lambda: readout(overlay)[0] == f"step {last['env_steps']:,}")
    assert readout(overlay)[1] == {"long": pytest.approx(last["mean_return"], rel=1e-4)}
    overlay.point_at("h1")
    wait_for(lambda: not overlay.texts(".readout b"))


def test_the_x_axis_can_be_time(overlay, finished):
    overlay.click("#axis label:last-child")
    assert overlay.texts(f"{FRAME} text.x")[0] == "0s"
    overlay.point_at(FRAME, across=0.999)
    wait_for(lambda: overlay.texts(f"{FRAME} .readout b"))
    seconds = max(lines_of(run)[-1]["train_seconds"] for run in finished)
    shown = overlay.evaluate(f"import('./format.js').then((m) => m.duration({seconds}))")
    assert readout(overlay)[0] == f"after {shown}"


def test_numbers_and_axes_read_well(overlay):
    def calls(module, function, inputs, then=""):
        each = f"(input) => m.{function}(...[input].flat()){then}"
        mapped = f"(m) => {json.dumps(inputs)}.map({each})"
        results = overlay.evaluate(f"import('./{module}.js').then({mapped})")
        return "; ".join(results).replace(MINUS, "-")

    numbers = [0, -0.03127, 9220.4, 12345, 999_960, 2.5e9, 1.234e-5, 1e20]
    assert calls("format", "number", numbers) == "0; -0.0313; 9220; 12.3k; 1M; 2.5G; 1.23e-5; 1e20"
    assert calls("format", "bytes", [0, 999_999, 26.4e6]) == "0 B; 1 MB; 26.4 MB"
    assert calls("format", "cores", [0.0028, 0.09996, 1.5]) == "0.3%; 10%; 150%"
    times = [0.25, 59.7, 3725, 90000]
    assert calls("format", "duration", times) == "0.25s; 1m; 1h 2m; 1d 1h"

    labels = ".ticks.map((tick) => tick.label).join(' ')"
    ranges = [[0.1, 0.3, 2], [-1500, -120, 4], [5, 5, 1], [0, 0, 4], [499.91, 500, 2]]
    assert calls("axis", "valueAxis", ranges, labels).split("; ") == [
        "0.1 0.2 0.3",
        "-1500 -1000 -500 0",
        "0 5",
        "0 1",
        "499.9 499.95 500",
    ]
    ends = [[1.2e6, 3, False], [200, 4, True]]
    assert calls("axis", "progressAxis", ends, labels) == "0 0.5M 1M; 0s 1m 2m 3m"


def test_names_from_users_stay_text(greenroom, page):
    name, damaged = "<img src=run onerror=alert(1)>", "<img src=damaged>"
    (greenroom.folder / "odd.py").write_text(ODD_SIMULATOR)
    greenroom.write_config("env: python:odd:<img>\nalgorithm: ppo\nlog_info: [<img src=key>]\n")
    for run in (name, damaged):
        greenroom.run("train", "config.yaml", "--inline", "stop.steps=1", f"run_dir={run}")
    page.open(dashboard_url(greenroom.start("dashboard", name, damaged)))
    (greenroom.folder / damaged / "config.yaml").write_text("<img src=error>: 1\n")

    [notice] = wait_for(lambda: page.texts(".notice"))
    assert notice.startswith(damaged)
    assert page.texts("h1") == [name]
    assert [row[0] for row in page.rows("#legend")] == [name, damaged]
    assert page.rows("#legend")[1][3] == "unreadable"
    assert page.texts(".tag")[0] == "python:odd:<img>"
    assert page.texts("#Episodes figcaption span") == ["<img src=key>", "7"]
    page.point_at(FRAME)
    assert wait_for(lambda: page.texts(".readout .name")) == [name]
    assert page.each("img", "e.getAttribute('src')") == ["icon.svg"]


def test_a_pool_has_a_rating_and_a_table_of_wins(greenroom, page):
    keys = ["env=python:games:Stones", "self_play={pool: 3, every_steps: 1000}", "stop.steps=5500"]
    summary = greenroom.train("--inline", "ppo.rollout_steps=16", "report_seconds=1e-9", *keys)
    pool = json.loads((greenroom.run_dir / "checkpoints/pool/table.json").read_text())
    page.open(dashboard_url(greenroom.start("dashboard", "run")))
    latest, *members = wait_for(lambda: page.rows("#pool"))
    assert latest[:2] == ["Latest", str(round(summary["rating"]))]
    record = {entry["opponent"]: entry for entry in pool["members"][-1]["record"]}
    games = record[pool["members"][-2]["number"]]
    share = games["wins"] / (games["wins"] + games["losses"])
    assert members[0][2] == ""
    assert float(members[0][3].removesuffix("%")) == pytest.approx(100 * share, abs=0.5)
    assert page.texts("#totals dt")[0] == "Rating"
    assert page.texts("[data-key=rating] .frame .line")


def test_seeds_are_one_mean_in_a_band_and_changes_are_marked(greenroom, page):
    stages = "curriculum=[{reset_options: {pay: 7, key: private}, until: {steps: 300}}]"
    keys = ["env=python:tasks:Echo", "ppo.rollout_steps=8", "stop.steps=600", stages]
    greenroom.run("sweep", "config.yaml", "--inline", *keys, "seed=1,2", "reset_options.pay=1,2")
    last = greenroom.run_dir / "seed=2,reset_options.pay=1/metrics.jsonl"
    lines = [json.loads(line) for line in last.read_text().splitlines()]
    lines[-1] |= {"mean_return": 5, "changes": {"ppo.clip": 0.5, "reset_options": {"a": "private"}}}
    last.write_text("".join(json.dumps(line) + "\n" for line in lines))

    page.open(dashboard_url(greenroom.start("dashboard", "run")))
    wait_for(lambda: page.texts(f"{FRAME} .line"))
    assert [row[1] for row in page.rows("#legend")] == [
        f"reset_options.pay={n}" for n in (1, 2)
    ] * 2
    assert len(page.texts(f"{FRAME} .line")) == len(page.texts(f"{FRAME} .band")) == 2
    assert len(page.texts(f"{FRAME} .mark")) == 4 + 2
    page.point_at(FRAME, across=0.999)
    wait_for(lambda: page.texts(f"{FRAME} .readout b"))
    assert readout(page)[1] == {"reset_options.pay=1": 4, "reset_options.pay=2": 6}
    texts = page.evaluate("fetch('api/runs').then((r) => r.text())")
    assert "ppo.clip=0.5" in texts
    assert "private" not in texts
