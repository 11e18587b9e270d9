"""The files in deploy/monitoring, with a real Prometheus."""

import json
import re
import subprocess
import urllib.parse

from driver import ROOT, wait_for
from needs import need_program
from served import dashboard_url, get_json, printed

MONITORING = ROOT / "deploy/monitoring"
ALERTS = (MONITORING / "alerts.yml").read_text()
MANUAL = (ROOT / "docs/watching.md").read_text()
DASHBOARD = json.loads((MONITORING / "grafana/dashboards/greenroom.json").read_text())

# It has all that a panel can show: an off-policy algorithm, an evaluator and `log_info`.
CONFIG = """
env: python:simulators:Counter
env_args: {pause: 0.005}
log_info: [won]
algorithm: dqn
network: {hidden: [16]}
replay: {min_size: 100}
eval: {every_steps: 500, episodes: 1}
checkpoint: {every_seconds: 2}
actors: 1
envs_per_actor: 2
"""


class Prometheus:
    def __init__(self, greenroom, config):
        """Runs that config, with shorter intervals."""
        path = greenroom.folder / "prometheus.yml"
        path.write_text(re.sub(r"(_interval:) \d+s", r"\1 1s", config))
        (greenroom.folder / "alerts.yml").write_text(ALERTS)
        process = greenroom.start(
            f"--config.file={path}",
            "--storage.tsdb.path=tsdb",
            "--web.listen-address=127.0.0.1:0",
            program=need_program("prometheus"),
        )
        self.address = printed(process, r'"Listening on".* address=(\S+)\s')
        printed(process, r"(ready to receive)")

    def get(self, path, **query):
        return get_json(f"http://{self.address}/api/v1/{path}", **query)["data"]

    def query(self, expression):
        """The values that are numbers."""
        values = (series["value"][1] for series in self.get("query", query=expression)["result"])
        return [float(value) for value in values if value != "NaN"]

    def scraped(self):
        """Each target's role and URL, if its last scrape went well."""
        return {
            (target["labels"]["role"], target["health"] == "up" and target["scrapeUrl"])
            for target in self.get("targets")["activeTargets"]
        }


def processes(greenroom):
    return {(each["role"], each["metrics_url"]) for each in greenroom.status()["processes"]}


def promtool(*arguments):
    command = [need_program("promtool"), *arguments]
    result = subprocess.run(command, cwd=MONITORING, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_config_and_its_rules_are_valid():
    promtool("check", "config", "--lint-fatal", "prometheus.yml")


def test_every_alert_fires_when_it_should():
    promtool("test", "rules", "alerts_test.yml")
    tests = (MONITORING / "alerts_test.yml").read_text()
    fired = set(re.findall(r"alertname: (\w+)\s+exp_alerts", tests))
    assert fired == set(re.findall(r"alert: (\w+)", ALERTS))


def test_every_alert_is_documented():
    documented = re.findall(r"^\| `(Greenroom\w+)`", MANUAL, re.M)
    assert documented == re.findall(r"alert: (\w+)", ALERTS)


def test_the_panels_use_the_provisioned_data_source():
    source = (MONITORING / "grafana/provisioning/datasources/prometheus.yml").read_text()
    users = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]
    users += DASHBOARD["templating"]["list"]
    assert {user["datasource"]["uid"] for user in users} == {re.search(r"uid: (\S+)", source)[1]}


def test_prometheus_follows_a_run_as_it_scales_and_fills_every_panel(greenroom):
    need_program("prometheus")
    greenroom.write_config(CONFIG)
    address = urllib.parse.urlsplit(dashboard_url(greenroom.start_training(actors=1))).netloc
    config = (MONITORING / "prometheus.yml").read_text().replace("127.0.0.1:9400", address)
    prometheus = Prometheus(greenroom, config)

    for actors in (1, 8, 2):
        greenroom.run("scale", "run", actors)
        wait_for(lambda n=actors: prometheus.query('count(up{role="actor"} == 1)') == [n])
        wait_for(lambda n=actors: prometheus.query("greenroom_actors") == [n])
        wait_for(lambda: prometheus.scraped() == processes(greenroom))
    assert {role for role, _ in prometheus.scraped()} == {"learner", "replay", "actor", "evaluator"}
    assert "exported_role" not in prometheus.get("labels")
    # Those that left said goodbye.
    assert prometheus.query("sum(greenroom_member_losses_total)") == [0]

    # What Grafana does for its variable, and then for each panel.
    [variable] = DASHBOARD["templating"]["list"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
    assert prometheus.get(f"label/{label}/values", **{"match[]": metric}) == ["run"]
    queries = [
        target["expr"].replace("$run", "run").replace("$__rate_interval", "20s")
        for panel in DASHBOARD["panels"]
        for target in panel.get("targets", [])
    ]
    assert len(queries) > 40
    wait_for(lambda: prometheus.query("greenroom_eval_return"))
    assert [query for query in queries if not prometheus.query(query)] == []

    named = set(re.findall(r"greenroom_\w+", ALERTS))
    assert [name for name in sorted(named) if not prometheus.query(name)] == []
    [group] = prometheus.get("rules")["groups"]
    assert {rule["health"] for rule in group["rules"]} == {"ok"}
    assert [rule["name"] for rule in group["rules"] if rule["state"] == "firing"] == []


def test_the_manuals_config_scrapes_a_run_that_needs_tls_and_the_token(greenroom, secured):
    config = re.search(r"```yaml\n(.*?)```", MANUAL, re.S)[1]
    config = config.replace("DIR/", "keys/").replace("LEARNER:9400", secured)
    prometheus = Prometheus(greenroom, f"global: {{scrape_interval: 5s}}\n{config}")
    wait_for(lambda: prometheus.scraped() == processes(greenroom))
    assert ("learner", f"https://{secured}/metrics") in prometheus.scraped()
