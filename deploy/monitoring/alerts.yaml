# Alert rules for Prometheus. docs/operations.md says what to do about each.
# Every replica reports the same figures of the state, so those take the maximum and not the sum.
groups:
  - name: trueup
    rules:
      - alert: TrueupDown
        expr: |
          max without (instance, pod, version) (max_over_time(trueup_build_info[1d]))
          unless max without (instance, pod, version) (trueup_build_info)
          or absent_over_time(trueup_build_info[1d])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of Trueup answers, so nothing is applied or repaired.

      - alert: TrueupStateUnreadable
        expr: trueup_state_readable == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Trueup cannot read its state, and writes nothing to the cloud.

      - alert: TrueupSourceUnreachable
        expr: max without (instance, pod) (trueup_source_reachable) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Trueup cannot follow Git. The last good commit stays in force.

      - alert: TrueupCommitRefused
        expr: max without (instance, pod) (trueup_commit_refused) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The newest commit is invalid, and nothing in it is applied.

      - alert: TrueupCommitNotApplied
        expr: max without (instance, pod) (trueup_commit_lag_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The newest commit has not been applied in full for an hour.

      - alert: TrueupResourcesFailing
        expr: max without (instance, pod) (trueup_failures) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The cloud does not match Git, and Trueup cannot put it right.

      - alert: TrueupDataVanished
        expr: max without (instance, pod) (trueup_vanished_resources) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A database, table, key or secret has gone from the cloud.

      - alert: TrueupHoldWaiting
        expr: max without (instance, pod) (trueup_held_steps) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Risky steps have waited an hour for approval.

      - alert: TrueupDriftRecurring
        expr: max without (instance, pod) (increase(trueup_drift_repairs_total[1h])) > 10
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Something else keeps changing what Trueup manages.

      - alert: TrueupThrottled
        expr: sum without (instance, pod) (rate(trueup_cloud_throttles_total[5m])) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A cloud has been throttling Trueup for half an hour.

      - alert: TrueupBacklog
        expr: trueup_queue_depth > 100
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Trueup has more work than it gets through, so drift is found late.
