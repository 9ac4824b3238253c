# Run with: promtool test rules deploy/alerts_test.yml
# A series has one value a minute. Each check lists every alert that fires at its time.
rule_files: [alerts.yml]
tests:
  - name: one worker of two is down
    interval: 1m
    input_series:
      - {series: 'turngate_ready{job="a", instance="1"}', values: 1x60}
      - {series: 'turngate_ready{job="a", instance="2"}', values: 1x4 stale}
    promql_expr_test:
      - expr: &firing group by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []
  - name: every worker is down, and one comes back
    interval: 1m
    input_series:
      - {series: 'turngate_ready{job="a", instance="1"}', values: 1x4 stale _x9 1x10}
      - {series: 'turngate_ready{job="a", instance="2"}', values: 1x4 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="TurngateNoWorkers", job="a"}', value: 1}
      - expr: *firing
        eval_time: 16m
        exp_samples: []
  - name: one bot's workers are down, and another's are not
    interval: 1m
    input_series:
      - {series: 'turngate_ready{job="a", instance="1"}', values: 1x4 stale}
      - {series: 'turngate_ready{job="b", instance="1"}', values: 1x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="TurngateNoWorkers", job="a"}', value: 1}
  - name: no worker has ever come up
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="TurngateNoWorkers"}', value: 1}
  - name: a worker is not ready
    interval: 1m
    input_series:
      - {series: 'turngate_ready{job="a", instance="1"}', values: 1 0 1 0x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="TurngateNotReady", job="a"}', value: 1}
  - name: storage has lost entries
    interval: 1m
    input_series:
      - {series: 'turngate_ready{job="a", instance="1"}', values: 1x10}
      - {series: 'turngate_lost_entries{job="a", instance="1"}', values: 0 91x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="TurngateDataLost", job="a"}', value: 1}
  - name: a message waits for a model that is down
    interval: 1m
    input_series:
      - {series: 'turngate_ready{job="a", instance="1"}', values: 1x60}
      - {series: 'turngate_oldest_pending_seconds{job="a"}', values: 0+60x20}
      - {series: 'turngate_model_paused{job="a"}', values: 0 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="TurngateModelPaused", job="a"}', value: 1}
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="TurngateMessageWaiting", job="a"}', value: 1}
          - {labels: '{alertname="TurngateModelPaused", job="a"}', value: 1}
  - name: a turn fails
    interval: 1m
    input_series:
      - {series: 'turngate_ready{job="a", instance="1"}', values: 1x60}
      - {series: 'turngate_failures{job="a"}', values: 3x9 4x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="TurngateNewFailures", job="a"}', value: 1}
      - expr: *firing
        eval_time: 30m
        exp_samples: []
  - name: model calls start late
    interval: 1m
    input_series:
      - {series: 'turngate_ready{job="a", instance="1"}', values: 1x60}
      - {series: 'turngate_timer_lag_seconds_bucket{job="a", le="1"}', values: 0+5x30}
      - {series: 'turngate_timer_lag_seconds_bucket{job="a", le="5"}', values: 0+10x30}
      - {series: 'turngate_timer_lag_seconds_bucket{job="a", le="+Inf"}', values: 0+10x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="TurngateFallingBehind", job="a"}', value: 1}
  - name: leases are taken over
    interval: 1m
    input_series:
      - {series: 'turngate_ready{job="a", instance="1"}', values: 1x60}
      - {series: 'turngate_lease_takeovers_total{job="a"}', values: 0+1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="TurngateWorkersLosingLeases", job="a"}', value: 1}
  - name: half of all writes conflict
    interval: 1m
    input_series:
      - {series: 'turngate_ready{job="a", instance="1"}', values: 1x60}
      - {series: 'turngate_document_conflicts_total{job="a"}', values: 0+5x60}
      - {series: 'turngate_document_writes_total{job="a", result="accepted"}', values: 0+5x60}
      - {series: 'turngate_document_writes_total{job="a", result="refused"}', values: 0+5x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: []
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="TurngateDocumentConflicts", job="a"}', value: 1}
  - name: the budget is used up
    interval: 1m
    input_series:
      - {series: 'turngate_ready{job="a", instance="1"}', values: 1x60}
      - {series: 'turngate_over_budget_total{job="a"}', values: 0x4 1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="TurngateOverBudget", job="a"}', value: 1}
      - expr: *firing
        eval_time: 30m
        exp_samples: []
  - name: a channel's token is refused
    interval: 1m
    input_series:
      - {series: 'turngate_ready{job="a", instance="1"}', values: 1x60}
      - {series: 'turngate_channel_poller_stopped{job="a", channel="telegram"}', values: 0x4 1x4}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="TurngatePollerStopped", job="a"}', value: 1}
  - name: of a host's bots, one has failed, one is in trouble, one is well and one has been removed
    interval: 1m
    input_series:
      - {series: 'turngate_ready{job="a", instance="1", bot="failed"}', values: 0x60}
      - {series: 'turngate_ready{job="a", instance="1", bot="troubled"}', values: 1x60}
      - {series: 'turngate_ready{job="a", instance="1", bot="well"}', values: 1x60}
      - {series: 'turngate_ready{job="a", instance="1", bot="removed"}', values: 1x4 stale}
      - {series: 'turngate_model_paused{job="a", bot="troubled"}', values: 1x60}
      - {series: 'turngate_model_paused{job="a", bot="well"}', values: 0x60}
      - {series: 'turngate_document_conflicts_total{job="a", bot="troubled"}', values: 0+5x60}
      - {series: 'turngate_document_writes_total{job="a", bot="troubled"}', values: 0+10x60}
      - {series: 'turngate_document_writes_total{job="a", bot="well"}', values: 0+1000x60}
    promql_expr_test:
      - expr: group by (alertname, bot) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="TurngateNotReady", bot="failed"}', value: 1}
          - {labels: '{alertname="TurngateModelPaused", bot="troubled"}', value: 1}
          - {labels: '{alertname="TurngateDocumentConflicts", bot="troubled"}', value: 1}
  - name: a person waits for a human, and is answered after half an hour
    interval: 1m
    input_series:
      - {series: 'turngate_ready{job="a", instance="1"}', values: 1x60}
      - {series: 'turngate_longest_wait_seconds{job="a", instance="1"}', values: 0+60x30 0x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="TurngatePersonWaiting", job="a"}', value: 1}
      - expr: *firing
        eval_time: 33m
        exp_samples: []
