"""The docs say what the program does."""

import re

import pytest
from driver import ROOT
from guides import BLOCK, PAGES


def test_the_config_reference_is_current(greenroom):
    assert (ROOT / "docs/config.md").read_text().endswith(greenroom.run("options").stdout)


@pytest.mark.parametrize(
    "arguments",
    [
        "algorithm=ppo ppo.kl_target=0.01",
        "algorithm=impala",
        "algorithm=a3c",
        "algorithm=r2d2",
        "algorithm=dqn dqn.atoms=11",
        *(f"algorithm={name} env=pendulum" for name in ("d4pg", "td3", "sac")),
    ],
)
def test_every_metric_is_documented(greenroom, arguments):
    common = ["--inline", "stop.steps=1200", "eval.every_steps=500"]
    summary = greenroom.train(*common, *arguments.split())
    documented = (ROOT / "docs/metrics.md").read_text()
    assert [key for key in summary | greenroom.metrics()[-1] if f"`{key}`" not in documented] == []


def test_each_promise_names_tests_that_exist():
    files = [path for kind in ("py", "cc") for path in ROOT.glob(f"tests/**/*.{kind}")]
    sources = "".join(path.read_text() for path in files)
    page = (ROOT / "docs/reliability.md").read_text()
    names = re.findall(r"`(test_\w+|\w+Test(?:\.\w+)?)`", page)
    assert len(names) > 40
    patterns = {name: r"[( ]" + name.replace(".", r",\s+") + r"[(),]" for name in names}
    assert [name for name, pattern in patterns.items() if not re.search(pattern, sources)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_sections_find_their_heading(page):
    links = re.findall(r"\]\(([^)#:]*)#([^)]*)\)", page.read_text())
    assert [
        f"{path}#{anchor}"
        for path, anchor in links
        if anchor not in anchors_of(page.parent / (path or page.name))
    ] == []


def test_the_index_leads_to_every_page():
    index = (ROOT / "docs/README.md").read_text()
    names = [page.name for page in ROOT.glob("docs/*.md") if page.name != "README.md"]
    assert [name for name in names if f"]({name})" not in index] == []
