budget: 5%
targets:
  - pod_label: racewatch/enabled=true
http:
  listen: ":9466" # every address, IPv4 and IPv6
  token_file: /run/secrets/racewatch/token
