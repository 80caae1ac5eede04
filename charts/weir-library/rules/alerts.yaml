# Prometheus loads this file as it is. The chart narrows the job selector, which
# every metric here must have, to one release. docs/alerts.md says what to do.
groups:
  - name: weir
    rules:
      - alert: WeirRefusing
        # Of the reasons for a refusal, these are the ones that are no fault of the client's.
        expr: |
          sum by (namespace, job, pool) (rate(weir_refused_total{job!="", reason=~"QUEUE_FULL|QUEUE_TIMEOUT|NO_WORKER|WORKER_FAILED|WORKER_TIMEOUT|DEADLINE_EXCEEDED|TOO_MANY_CONNECTIONS|BUFFERS_FULL|JOBS_FULL|JOBS_FAILED"}[5m]))
            / sum by (namespace, job, pool) (rate(weir_requests_total{job!=""}[5m]))
            > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: weir has been refusing requests for ten minutes.
          description: >-
            Pool {{ $labels.pool }} of {{ $labels.job }} refuses {{ $value | humanizePercentage }} of its requests.
            Look at the reasons in weir_refused_total. If they begin with QUEUE, the app needs more capacity.

      - alert: WeirNoReadyWorker
        # A pool that may have workers and wants none is asleep.
        expr: |
          weir_workers{job!="", state="ready"} == 0
            unless ignoring (state) (weir_workers_target{job!=""} == 0 and weir_workers_ceiling{job!=""} > 0)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A weir has had no worker to send requests to for five minutes.
          description: >-
            Pool {{ $labels.pool }} at {{ $labels.instance }} has no ready worker.
            weir's log says why the app does not start, or cannot be reached.

      - alert: WeirCrashLoop
        expr: |
          sum without (reason) (increase(weir_worker_exits_total{job!="", reason=~"crashed|start_failed|unreachable"}[10m])) >= 5
            and sum without (reason) (increase(weir_worker_exits_total{job!="", reason=~"crashed|start_failed|unreachable"}[3m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Workers keep crashing.
          description: >-
            Pool {{ $labels.pool }} at {{ $labels.instance }} lost {{ $value | printf "%.0f" }} workers in ten minutes.
            weir's log has each exit code, after the worker's own output.

      - alert: WeirStuckRequest
        expr: |
          weir_oldest_request_seconds{job!=""} > 120
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A request has had its slot for minutes.
          description: >-
            Pool {{ $labels.pool }} at {{ $labels.instance }} has a request that began {{ $value | humanizeDuration }} ago.
            Unless it is a stream, find what the app is waiting for, and set WEIR_TIMEOUT.

      - alert: WeirAtCeiling
        expr: |
          avg_over_time(weir_load{job!=""}[5m]) > 1
            and weir_workers_target{job!=""} >= weir_workers_ceiling{job!=""}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A pool is overloaded, and can add no worker.
          description: >-
            Pool {{ $labels.pool }} at {{ $labels.instance }} is offered {{ $value | humanizePercentage }} of what it can do.
            Add replicas, or raise WEIR_MAX_WORKERS or the container's memory.
