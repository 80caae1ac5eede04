# For `promtool test rules`. Each test has one series that must fire, beside look-alikes that must not.
rule_files: [../../../charts/weir-library/rules/alerts.yaml]

tests:
  - name: refusals that last, and that are not the client's fault
    interval: 1m
    input_series:
      - {series: 'weir_requests_total{job="overloaded", pool="p", code="200"}', values: 0+900x30}
      - {series: 'weir_requests_total{job="overloaded", pool="p", code="503"}', values: 0+100x30}
      - {series: 'weir_refused_total{job="overloaded", pool="p", reason="QUEUE_FULL"}', values: 0+100x30}
      - {series: 'weir_requests_total{job="few", pool="p"}', values: 0+1000x30}
      - {series: 'weir_refused_total{job="few", pool="p", reason="QUEUE_FULL"}', values: 0+10x30}
      - {series: 'weir_requests_total{job="burst", pool="p"}', values: 0+1000x30}
      - {series: 'weir_refused_total{job="burst", pool="p", reason="QUEUE_FULL"}', values: 0x17 900x13}
      - {series: 'weir_requests_total{job="scanned", pool="p"}', values: 0+1000x30}
      - {series: 'weir_refused_total{job="scanned", pool="p", reason="BAD_REQUEST"}', values: 0+500x30}
      - {series: 'weir_requests_total{job="unused", pool="p"}', values: 0x30}
      - {series: 'weir_refused_total{job="unused", pool="p", reason="QUEUE_FULL"}', values: 0x30}
    alert_rule_test:
      - {alertname: WeirRefusing, eval_time: 9m}
      - alertname: WeirRefusing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: overloaded, pool: p, severity: critical}
            exp_annotations:
              summary: weir has been refusing requests for ten minutes.
              description: >-
                Pool p of overloaded refuses 10% of its requests.
                Look at the reasons in weir_refused_total. If they begin with QUEUE, the app needs more capacity.

  - name: no worker, in a pool that is not asleep
    interval: 1m
    input_series:
      - {series: 'weir_workers{job="j", instance="broken", pool="p", state="ready"}', values: 0x10}
      - {series: 'weir_workers_target{job="j", instance="broken", pool="p"}', values: 1x10}
      - {series: 'weir_workers_ceiling{job="j", instance="broken", pool="p"}', values: 8x10}
      - {series: 'weir_workers{job="j", instance="unlisted", pool="p", state="ready"}', values: 0x10}
      - {series: 'weir_workers_target{job="j", instance="unlisted", pool="p"}', values: 0x10}
      - {series: 'weir_workers_ceiling{job="j", instance="unlisted", pool="p"}', values: 0x10}
      - {series: 'weir_workers{job="j", instance="asleep", pool="p", state="ready"}', values: 0x10}
      - {series: 'weir_workers_target{job="j", instance="asleep", pool="p"}', values: 0x10}
      - {series: 'weir_workers_ceiling{job="j", instance="asleep", pool="p"}', values: 8x10}
      - {series: 'weir_workers{job="j", instance="slow-start", pool="p", state="ready"}', values: 0x3 1x7}
      - {series: 'weir_workers{job="j", instance="slow-start", pool="p", state="draining"}', values: 0x10}
    alert_rule_test:
      - {alertname: WeirNoReadyWorker, eval_time: 4m}
      - alertname: WeirNoReadyWorker
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: j, instance: broken, pool: p, state: ready, severity: critical}
            exp_annotations:
              summary: &no-worker A weir has had no worker to send requests to for five minutes.
              description: Pool p at broken has no ready worker. weir's log says why the app does not start, or cannot be reached.
          - exp_labels: {job: j, instance: unlisted, pool: p, state: ready, severity: critical}
            exp_annotations:
              summary: *no-worker
              description: Pool p at unlisted has no ready worker. weir's log says why the app does not start, or cannot be reached.

  - name: crashes that go on
    interval: 1m
    input_series:
      - {series: 'weir_worker_exits_total{job="j", instance="looping", pool="p", reason="crashed"}', values: 0+1x30}
      - {series: 'weir_worker_exits_total{job="j", instance="looping", pool="p", reason="start_failed"}', values: 0+1x30}
      - {series: 'weir_worker_exits_total{job="j", instance="once", pool="p", reason="crashed"}', values: 0x12 16x18}
      - {series: 'weir_worker_exits_total{job="j", instance="recycling", pool="p", reason="max_requests"}', values: 0+9x30}
    alert_rule_test:
      - alertname: WeirCrashLoop
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: j, instance: looping, pool: p, severity: warning}
            exp_annotations:
              summary: Workers keep crashing.
              description: Pool p at looping lost 20 workers in ten minutes. weir's log has each exit code, after the worker's own output.

  - name: a request that does not end
    interval: 1m
    input_series:
      - {series: 'weir_oldest_request_seconds{job="j", instance="stuck", pool="p"}', values: 0+60x10}
      - {series: 'weir_oldest_request_seconds{job="j", instance="slow", pool="p"}', values: 90x10}
    alert_rule_test:
      - {alertname: WeirStuckRequest, eval_time: 3m}
      - alertname: WeirStuckRequest
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: j, instance: stuck, pool: p, severity: warning}
            exp_annotations:
              summary: A request has had its slot for minutes.
              description: >-
                Pool p at stuck has a request that began 4m 0s ago.
                Unless it is a stream, find what the app is waiting for, and set WEIR_TIMEOUT.

  - name: overload that more workers cannot meet
    interval: 1m
    input_series:
      - {series: 'weir_load{job="j", instance="full", pool="p"}', values: 1.5x20}
      - {series: 'weir_workers_target{job="j", instance="full", pool="p"}', values: 8x20}
      - {series: 'weir_workers_ceiling{job="j", instance="full", pool="p"}', values: 8x20}
      - {series: 'weir_load{job="j", instance="growing", pool="p"}', values: 1.5x20}
      - {series: 'weir_workers_target{job="j", instance="growing", pool="p"}', values: 4x20}
      - {series: 'weir_workers_ceiling{job="j", instance="growing", pool="p"}', values: 8x20}
      - {series: 'weir_load{job="j", instance="fixed", pool="p"}', values: 0.5x20}
      - {series: 'weir_workers_target{job="j", instance="fixed", pool="p"}', values: 8x20}
      - {series: 'weir_workers_ceiling{job="j", instance="fixed", pool="p"}', values: 8x20}
    alert_rule_test:
      - {alertname: WeirAtCeiling, eval_time: 14m}
      - alertname: WeirAtCeiling
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: j, instance: full, pool: p, severity: warning}
            exp_annotations:
              summary: A pool is overloaded, and can add no worker.
              description: >-
                Pool p at full is offered 150% of what it can do.
                Add replicas, or raise WEIR_MAX_WORKERS or the container's memory.
