rule_files: [alerts.yaml]

tests:
  - name: a confirmed race on two nodes is one alert, for a day; a possible race is none
    interval: 1m
    input_series:
      - series: racewatch_race_last_seen_timestamp_seconds{instance="a",id="1f",verdict="confirmed",executable="/shop",function="count"}
        values: 0x1600
      - series: racewatch_race_last_seen_timestamp_seconds{instance="b",id="1f",verdict="confirmed",executable="/shop",function="count"}
        values: 0x59 3600x1540
      - series: racewatch_race_last_seen_timestamp_seconds{instance="a",id="2e",verdict="possible",executable="/shop",function="peek"}
        values: 0x1600
    alert_rule_test:
      - eval_time: 1m
        alertname: RacewatchRaceConfirmed
        exp_alerts: &race
          - exp_labels: {severity: warning, id: 1f, executable: /shop, function: count}
            exp_annotations:
              summary: Data race 1f in count (/shop)
              description: Download /recording from the agents and run racewatch report on the files.
      - {eval_time: 24h30m, alertname: RacewatchRaceConfirmed, exp_alerts: *race}
      - {eval_time: 25h1m, alertname: RacewatchRaceConfirmed}

  - name: only an agent that is down is reported
    interval: 1m
    input_series:
      - {series: 'up{job="j",instance="a"}', values: 1x4 0x30}
      - {series: 'racewatch_config_ok{job="j",instance="a"}', values: 1x4 stale}
      - {series: 'up{job="j",instance="b"}', values: 1x35}
      - {series: 'racewatch_config_ok{job="j",instance="b"}', values: 1x35}
      - {series: 'up{job="database",instance="c"}', values: 0x35}
    alert_rule_test:
      - {eval_time: 10m, alertname: RacewatchAgentDown}
      - eval_time: 30m
        alertname: RacewatchAgentDown
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: a}
            exp_annotations: {summary: The agent on a cannot be scraped}

  - name: refusals matter only if nothing is sampled
    interval: 1m
    input_series:
      - {series: 'racewatch_targets{instance="a"}', values: 1x60}
      - {series: 'racewatch_turns_total{instance="a",outcome="refused"}', values: 0+1x60}
      - {series: 'racewatch_turns_total{instance="a",outcome="sampled"}', values: 0x60}
      - {series: 'racewatch_targets{instance="b"}', values: 2x60}
      - {series: 'racewatch_turns_total{instance="b",outcome="refused"}', values: 0+1x60}
      - {series: 'racewatch_turns_total{instance="b",outcome="sampled"}', values: 0+1x60}
    alert_rule_test:
      - eval_time: 30m
        alertname: RacewatchNotSampling
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Every turn on a is refused or fails
              description: The agent's log gives the reason. So does racewatch check -p PID.

  - name: the parts of the cost add up against the budget
    interval: 1m
    input_series:
      - {series: 'racewatch_budget_seconds_total{instance="a"}', values: 0+3x120}
      - {series: 'racewatch_cost_seconds_total{instance="a",part="loading"}', values: 0+3x120}
      - {series: 'racewatch_cost_seconds_total{instance="a",part="sampling"}', values: 0+3x120}
      - {series: 'racewatch_budget_seconds_total{instance="b"}', values: 0+3x120}
      - {series: 'racewatch_cost_seconds_total{instance="b",part="sampling"}', values: 0+3x120}
    alert_rule_test:
      - eval_time: 2h
        alertname: RacewatchOverBudget
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: The agent on a spends more than its budget}

  - name: trouble that lasts is reported, and trouble that passes is not
    interval: 1m
    input_series:
      - {series: 'racewatch_storage_full{instance="a"}', values: 1x20}
      - {series: 'racewatch_config_ok{instance="a"}', values: 0x20}
      - {series: 'racewatch_kubernetes_connected{instance="a"}', values: 0x20}
      - {series: 'racewatch_storage_full{instance="b"}', values: 0x17 1x2}
      - {series: 'racewatch_config_ok{instance="b"}', values: 1x17 0x2}
      - {series: 'racewatch_kubernetes_connected{instance="b"}', values: 1x17 0x2}
    alert_rule_test:
      - eval_time: 20m
        alertname: RacewatchStorageFull
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Sampling on a waits for room
              description: Free some of the disk, or raise max_size.
      - eval_time: 20m
        alertname: RacewatchConfigurationRefused
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The agent on a runs on its previous configuration
              description: The agent's log names the line at fault.
      - eval_time: 20m
        alertname: RacewatchKubernetesUnreachable
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: The agent on a cannot read its node's pods}
