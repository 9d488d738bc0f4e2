# Prometheus alert rules for placerd. They expect one scrape job for each cluster, with a name that
# starts with "placerd".
groups:
  - name: placerd-daemon
    rules:
      - alert: PlacerdDown
        expr: up{job=~"placerd.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "placerd at {{ $labels.instance }} does not answer. Guests are not affected."
      - alert: PlacerdUnhealthy
        expr: placerd_healthy == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "placerd at {{ $labels.instance }} cannot use its state. /healthz says why."
      - alert: PlacerdReloadRefused
        expr: placerd_config_last_reload_successful == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "placerd at {{ $labels.instance }} refused its new configuration. placerctl status says why."
      - alert: PlacerdNoLeader
        expr: sum by (job) (placerd_leader) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No daemon of {{ $labels.job }} leads. Check etcd."
      - alert: PlacerdAlarm
        expr: placerd_alarms > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A guest may run twice, or a move or a recovery is stuck. See placerctl status."
      - alert: PlacerdHeld
        expr: placerd_held == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "placerd has stopped acting. placerctl status says why."
      - alert: PlacerdLeftPaused
        expr: placerd_paused == 1
        for: 1d
        labels: {severity: info}
        annotations:
          summary: "placerd has been paused for a day. placerctl resume ends that."
      - alert: PlacerdNotPlanning
        expr: time() - placerd_last_plan_timestamp_seconds > 3 * placerd_plan_interval_seconds
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "placerd has missed several plans."
      - alert: PlacerdCertificateExpiring
        expr: placerd_certificate_expiry_timestamp_seconds - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of placerd at {{ $labels.instance }}, or its authority's, expires within 30 days."

  - name: placerd-cluster
    rules:
      - alert: PlacerdHostSilent
        expr: >
          placerd_host_state{state="unknown"}
          unless on (job, host) placerd_host_drained == 1
          unless on (job, host) placerd_host_power_state{state!="on"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.host }} is not reporting. If it is dead, see placerctl recover."
      - alert: PlacerdHostSuspect
        expr: placerd_suspect_hosts > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A host seems to be dead, and has not been fenced. placerctl status says why."
      - alert: PlacerdHostFenced
        expr: placerd_fenced_hosts > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A host was fenced, and stays off until you power it on. See placerctl status."
      - alert: PlacerdGuestsDown
        expr: placerd_unresolved{kind="recovery"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Guests of a fenced host have not been restarted. placerctl status says why."
      - alert: PlacerdHostOverloaded
        expr: placerd_host_overloaded == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} has been overloaded for 30 minutes. placerctl explain says why."
      - alert: PlacerdHostCertificateExpiring
        expr: placerd_host_certificate_expiry_timestamp_seconds - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.host }} expires within 30 days."
      - alert: PlacerdUnresolved
        expr: placerd_unresolved{kind=~"drain|rule"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.kind }} has been unresolved for 30 minutes. placerctl status says why."
      - alert: PlacerdFailoverShort
        expr: placerd_failover_room_hosts < placerd_failover_wanted_hosts
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The cluster has failover capacity for only {{ $value }} hosts."
      - alert: PlacerdMigrationsFailing
        expr: increase(placerd_operations_total{type="migrate", outcome="failed"}[1h]) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "Three or more migrations failed within an hour. See placerctl history."
      - alert: PlacerdPowerFailed
        expr: increase(placerd_operations_total{type=~"power_.*", outcome="failed"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.type }} failed within the hour. See placerctl history."
      - alert: PlacerdQueueStuck
        expr: placerd_queue_longest_wait_seconds > 1800
        labels: {severity: warning}
        annotations:
          summary: "A submitted VM has waited for 30 minutes. placerctl queue says why."
