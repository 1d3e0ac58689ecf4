# Alerts on the agent's metrics. Test them with: promtool test rules alerts_test.yaml
groups:
  - name: racewatch
    rules:
      # One alert for each race, however many nodes see it. It ends a day after the last sighting.
      - alert: RacewatchRaceConfirmed
        expr: |
          time() - max by (id, executable, function) (
            racewatch_race_last_seen_timestamp_seconds{verdict="confirmed"}
          ) < 24 * 3600
        labels:
          severity: warning
        annotations:
          summary: Data race {{ $labels.id }} in {{ $labels.function }} ({{ $labels.executable }})
          description: Download /recording from the agents and run racewatch report on the files.

      # Whatever its job is called, an agent is known by a metric that it had in the last day.
      - alert: RacewatchAgentDown
        expr: up == 0 and on (job, instance) last_over_time(racewatch_config_ok[1d])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The agent on {{ $labels.instance }} cannot be scraped

      - alert: RacewatchNotSampling
        expr: |
          sum without (outcome) (increase(racewatch_turns_total{outcome!="sampled"}[2h])) > 0
          and sum without (outcome) (increase(racewatch_turns_total{outcome="sampled"}[2h])) == 0
          and racewatch_targets > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Every turn on {{ $labels.instance }} is refused or fails
          description: The agent's log gives the reason. So does racewatch check -p PID.

      - alert: RacewatchOverBudget
        expr: |
          sum without (part) (increase(racewatch_cost_seconds_total[1h]))
          > 1.5 * increase(racewatch_budget_seconds_total[1h])
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The agent on {{ $labels.instance }} spends more than its budget

      - alert: RacewatchStorageFull
        expr: racewatch_storage_full == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Sampling on {{ $labels.instance }} waits for room
          description: Free some of the disk, or raise max_size.

      - alert: RacewatchConfigurationRefused
        expr: racewatch_config_ok == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The agent on {{ $labels.instance }} runs on its previous configuration
          description: The agent's log names the line at fault.

      - alert: RacewatchKubernetesUnreachable
        expr: racewatch_kubernetes_connected == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The agent on {{ $labels.instance }} cannot read its node's pods
