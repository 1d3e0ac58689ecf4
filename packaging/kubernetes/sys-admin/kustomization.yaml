# For nodes whose kernel grants perf events or uprobes only to CAP_SYS_ADMIN. See docs/containers.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: DaemonSet, name: racewatch}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/securityContext/capabilities/add/-
        value: SYS_ADMIN
      # Kubernetes holds that CAP_SYS_ADMIN contradicts it.
      - op: remove
        path: /spec/template/spec/containers/0/securityContext/allowPrivilegeEscalation
