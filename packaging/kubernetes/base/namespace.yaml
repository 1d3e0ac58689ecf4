apiVersion: v1
kind: Namespace
metadata:
  name: racewatch
  labels:
    # The stricter levels forbid hostPID, host paths and most of the capabilities.
    pod-security.kubernetes.io/enforce: privileged
