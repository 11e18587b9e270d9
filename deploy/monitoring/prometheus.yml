# Watches a run on this machine that was started with `--metrics 127.0.0.1:9400`.
# docs/watching.md shows the form for a cluster, with TLS and a token.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: greenroom
    # Both a target and some of its metrics carry `role`. This keeps it one label.
    honor_labels: true
    # The learner lists every process of its run. Add an entry for each further run.
    http_sd_configs:
      - url: http://127.0.0.1:9400/targets
        refresh_interval: 5s
