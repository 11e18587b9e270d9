apiVersion: 1
providers:
  - name: Greenroom
    type: file
    options:
      path: /var/lib/grafana/dashboards
