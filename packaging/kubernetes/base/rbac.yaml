apiVersion: v1
kind: ServiceAccount
metadata:
  name: racewatch
---
# The agent asks only for its own node's labelled pods, but RBAC cannot say so.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: racewatch
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: racewatch
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: racewatch
subjects:
  - kind: ServiceAccount
    name: racewatch
