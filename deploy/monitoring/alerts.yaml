# Prometheus alert rules for Lockgate. They expect the scrape job to be named `lockgate`.
groups:
  - name: lockgate
    rules:
      - alert: LockgateUnreachable
        expr: up{job="lockgate"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer its scrape"

      - alert: LockgateNotReady
        expr: lockgate_ready == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} serves no calls"
          description: Its store is full, cannot be written or has gone back in time. See its log, and `lockgate stop`.

      - alert: LockgateServerDown
        expr: lockgate_server_down_since_seconds
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "The server {{ $labels.server }} is down: {{ $labels.cause }}"
          description: "`lockgate servers` shows why, and `lockgate servers restart {{ $labels.server }}` begins afresh."

      - alert: LockgateCallsOfUnknownFate
        expr: sum by (server) (rate(mcp_client_operation_duration_seconds_count{error_type="unknown"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Calls to {{ $labels.server }} were sent, and got no answer"
          description: See `lockgate calls list --state unknown`, and settle each.

      - alert: LockgateReloadRefused
        expr: lockgate_reload_ok == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The config and policy on the disk of {{ $labels.instance }} are not in force"
          description: "`lockgate check` shows why."

      - alert: LockgateRuleNamesNothing
        expr: lockgate_unmatched_patterns > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The rule {{ $labels.rule }} names a server or a tool that does not exist"

      - alert: LockgateWitnessRefuses
        expr: lockgate_witness_refuses == 1
        labels: { severity: critical }
        annotations:
          summary: "The witness {{ $labels.witness }} refuses to cosign the audit log"
          description: "`lockgate audit witnesses` shows why."

      - alert: LockgateWitnessDown
        expr: lockgate_witness_down == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "The witness {{ $labels.witness }} cannot be asked, so new records have no cosignature"

      - alert: LockgateDeliveryBehind
        expr: min_over_time(lockgate_delivery_lag[10m]) > 0 and deriv(lockgate_delivery_lag[10m]) >= 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.destination }} is behind the log, and is not catching up"
