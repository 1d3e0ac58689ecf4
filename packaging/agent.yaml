# The configuration of `racewatch agent`. agent.md, among racewatch's documents, has every key.
# As it is, nothing is sampled. Add a rule, then: systemctl enable --now racewatch

#targets:
#  - unit: caddy.service
#  - executable: /opt/shop/bin/*

# The share of one CPU that sampling may cost the whole machine.
budget: 5%

http:
  listen: 127.0.0.1:9466
  # Any local user can download the recordings unless a token is required.
  #token_file: /etc/racewatch/token
