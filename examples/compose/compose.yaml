# An app behind weir, with Prometheus and Grafana. docs/install.md says what to try.
name: weir-example

services:
  app:
    image: python:3.13-slim
    command: [python, /app.py]
    init: true
    volumes:
      - ./app.py:/app.py:ro

  weir:
    build: ../..
    environment:
      WEIR_UPSTREAM: app:3000
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:9347:9347
    read_only: true
    # Compose stops weir before the app, and gives it the time to drain.
    depends_on: [app]
    stop_grace_period: 310s

  prometheus:
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../../charts/weir-library/rules:/etc/prometheus/rules:ro

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/weir-overview.json
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/weir.yaml:ro
      - ../../charts/weir-library/dashboards:/dashboards:ro
