budget: 5%
targets:
  - pod_label: racewatch/enabled=true
http:
  listen: 0.0.0.0:9466
  token_file: /run/secrets/racewatch/token
