# Prometheus alert rules. Every worker reports the same gauges, hence the max.
# Under TURNGATE_BOTS an alert has the label `bot`, which commands take as --bot. Without it, that label is empty.
groups:
  - name: turngate
    rules:
      # A worker that is down reports nothing, so no other rule can fire. The first half finds a job
      # that has gone quiet beside others, for a day. The second lasts, and covers a job that never came up.
      - alert: TurngateNoWorkers
        expr: |
          (group by (job) (last_over_time(turngate_ready[1d])) unless group by (job) (turngate_ready))
          or on () absent(turngate_ready)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker reports. All are down, or out of Prometheus's reach.
      - alert: TurngateNotReady
        expr: turngate_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A worker cannot store or answer messages. Its /readyz says why.
      - alert: TurngateDataLost
        expr: max by (job, bot) (turngate_lost_entries) > 0
        labels: {severity: critical}
        annotations:
          summary: Storage has lost entries. `turngate status` says which, and what to do.
      - alert: TurngateMessageWaiting
        expr: max by (job, bot) (turngate_oldest_pending_seconds) > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A message has waited for over five minutes. `turngate status` names its conversation.
      - alert: TurngatePersonWaiting
        expr: max by (job, bot) (turngate_longest_wait_seconds) > 900
        labels: {severity: warning}
        annotations:
          summary: A person has waited over 15 minutes for a human. See `turngate conversation ls --state waiting`.
      - alert: TurngateNewFailures
        expr: max by (job, bot) (delta(turngate_failures[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Turns or deliveries have failed. See `turngate conversation failures`.
      - alert: TurngateOverBudget
        expr: sum by (job, bot, bot) (increase(turngate_over_budget_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The daily budget is used up, so turns fail. Raise DAILY_TOKENS, and retry them.
      - alert: TurngateModelPaused
        expr: max by (job, bot) (turngate_model_paused) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The model is down, or has asked for a long wait. `turngate status` has its error.
      - alert: TurngateFallingBehind
        expr: histogram_quantile(0.99, sum by (job, bot, le) (rate(turngate_timer_lag_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Model calls start late. Raise TURNGATE_CONCURRENCY, or add workers.
      - alert: TurngateWorkersLosingLeases
        expr: sum by (job, bot) (increase(turngate_lease_takeovers_total[15m])) > 10
        labels: {severity: warning}
        annotations:
          summary: Workers are crashing, freezing or losing NATS.
      - alert: TurngateDocumentConflicts
        expr: sum by (job, bot) (rate(turngate_document_conflicts_total[15m])) > 0.25 * sum by (job, bot) (rate(turngate_document_writes_total[15m]))
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Over a quarter of writes conflict. `turngate doc stats` names the documents.
      - alert: TurngatePollerStopped
        expr: turngate_channel_poller_stopped == 1
        labels: {severity: critical}
        annotations:
          summary: Telegram has refused the token. Set a new one, and restart unless it is in a bot's file.
