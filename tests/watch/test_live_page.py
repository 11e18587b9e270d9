"""The page that `train` serves, in Chromium."""

import json
import os
import signal
from contextlib import closing

import pytest
from browser import Browser
from driver import obstruct, wait_for
from served import dashboard_url, get_json

# A slow simulator leaves the cores to the browser, and makes the actors the bottleneck.
CONFIG = """
env: python:simulators:Counter
env_args: {pause: 0.02}
algorithm: impala
impala: {rollout_steps: 8}
actors: 2
envs_per_actor: 2
"""
RETURN_CURVE = "[data-key=mean_return] .line"


@pytest.fixture
def url(greenroom, page):
    greenroom.write_config(CONFIG)
    url = dashboard_url(greenroom.start_training())
    page.open(url)
    wait_for(lambda: points(page))
    return url


def points(page):
    return sum(page.each(RETURN_CURVE, "e.getAttribute('d').split(' ').length"))


def pids(page, table):
    return [int(row[0].split()[-1]) for row in page.rows(table)]


def test_it_follows_a_run(greenroom, page, url):
    assert page.texts("#heading > *")[:3] == ["run", "python:simulators:Counter", "impala"]
    assert page.texts(".state") == ["running"]
    before = points(page)
    wait_for(lambda: points(page) > before)
    assert page.texts("[data-key=mean_return] .latest") == ["5"]  # Five steps, each paying 1.
    assert {"steps_per_second", "policy_lag", "loss"} < set(page.each(".chart", "e.dataset.key"))

    for table, role in [("#actors", "actor"), ("#replay", "replay"), ("#learner", "learner")]:
        assert pids(page, table) == sorted(greenroom.pids(role))
    greenroom.run("scale", "run", 3)
    wait_for(lambda: len(page.rows("#actors")) == 3)
    assert pids(page, "#actors") == sorted(greenroom.pids("actor"))
    wait_for(lambda: all(row[1] not in ("0", "\N{EN DASH}") for row in page.rows("#actors")))
    assert all(row[-1].endswith(" MB") for row in page.rows("#actors"))

    wait_for(lambda: page.each(".slowest", "e.dataset.part") == ["actors"])
    wait_for(lambda: "actors" in page.texts("#advice")[0])
    assert [request for request in page.requests if not request.startswith(url)] == []


@pytest.mark.usefixtures("url")
def test_it_outlasts_a_restart_and_the_end(greenroom, page):
    [old] = greenroom.pids("learner")
    os.kill(old, signal.SIGKILL)
    wait_for(lambda: pids(page, "#learner") not in ([], [old]))
    assert pids(page, "#learner") == greenroom.pids("learner")
    assert page.texts(".notice") == []
    wait_for(lambda: points(page))

    greenroom.run("stop", "run")
    [notice] = wait_for(lambda: page.texts(".notice"))
    assert "greenroom dashboard" in notice
    assert page.texts(".state") != ["running"]
    assert points(page) > 0


def test_it_shows_saves_that_fail(greenroom, page):
    greenroom.write_config(CONFIG)
    page.open(dashboard_url(greenroom.start_training("checkpoint.every_seconds=0.2")))
    obstacle = greenroom.run_dir / "policy.safetensors.partial"
    obstruct(obstacle)
    [notice] = wait_for(lambda: page.texts(".notice.bad"))
    assert "failed: no checkpoint was saved" in notice
    wait_for(lambda: page.texts(".notice.bad") != [notice])  # The count rises.
    obstacle.rmdir()
    wait_for(lambda: "the latest succeeded" in "".join(page.texts(".notice")))


def test_it_copes_with_thousands_of_actors(page, url):
    """The real answer, with more actors than one machine could run."""
    answer = get_json(url + "api/runs")
    status = answer["runs"][0]["status"]
    actor = next(process for process in status["processes"] if process["role"] == "actor")
    status["processes"] = [
        actor | {"pid": i, "host": f"<b>node{i // 10}", "steps_per_second": (i - 2718) % 5000}
        for i in range(5000)
    ]
    status["advice"], status["waiting_for"] = "<b>advice", "<b>node7"
    status["learning_advice"] = "<b>why"
    page.evaluate(f"window.fetch = async () => Response.json({json.dumps(answer)})")

    wait_for(lambda: page.texts("#actors h2 span") == ["the first 200 of 5,000 on 500 hosts"])
    assert pids(page, "#actors") == list(range(200))  # node2 comes before node10.
    assert page.rows("#actors")[0][0] == "<b>node0 0"
    assert page.texts("#bottleneck p") == ["<b>advice", "<b>why", "Waiting for <b>node7."]

    page.click("#actors [value=steps_per_second]")
    assert pids(page, "#actors")[:2] == [2718, 2719]
    page.click("#actors [value=steps_per_second]")
    assert pids(page, "#actors")[:2] == [2717, 2716]

    # A refresh leaves the user's place alone.
    page.evaluate("document.querySelector('#actors .scroll').scrollTop = 500")
    answer["runs"][0]["name"] = "refreshed"
    page.evaluate(f"window.fetch = async () => Response.json({json.dumps(answer)})")
    wait_for(lambda: page.texts("h1") == ["refreshed"])
    assert page.each("#actors .scroll", "e.scrollTop") == [500]
    assert page.texts(":focus") == ["Steps/s"]


@pytest.mark.usefixtures("url")
def test_it_fits_a_phone_and_the_dark(page):
    def brightness(name):
        [colour] = page.each("body", f"getComputedStyle(e).{name}.match(/\\d+/g).map(Number)")
        return sum(colour) / 3

    page.prefer("light")
    assert brightness("color") < 60 < 200 < brightness("backgroundColor")
    page.prefer("dark")
    assert brightness("backgroundColor") < 60 < 200 < brightness("color")

    page.resize(360, 700)
    wait_for(lambda: page.each(RETURN_CURVE, "e.getBoundingClientRect().right")[0] < 360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.each(RETURN_CURVE, "e.closest('svg').clientWidth")[0] > 300
    top = "e.getBoundingClientRect().top"
    returns, throughput, actors = page.each("#Returns, #Throughput, #actors", top)
    assert returns < actors < throughput


def test_it_works_over_tls_with_the_token_as_password(greenroom, secured, tmp_path_factory):
    token = (greenroom.folder / "keys/token").read_text().strip()
    with closing(Browser(tmp_path_factory.mktemp("chromium"))) as page:
        page.new_tab()
        # The user accepts the browser's warning about the run's own certificate.
        page.call("Security.setIgnoreCertificateErrors", ignore=True)
        page.open(f"https://anyone:{token}@{secured}/")
        wait_for(lambda: points(page))
        assert pids(page, "#actors") == sorted(greenroom.pids("actor"))
        assert page.errors == []
