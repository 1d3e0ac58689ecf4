# A base: an overlay names the image. See docs/containers.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: racewatch
labels:
  - pairs:
      app.kubernetes.io/name: racewatch
    includeSelectors: true
resources:
  - namespace.yaml
  - rbac.yaml
  - daemonset.yaml
# The map's name has a hash of the file, so a change restarts the agents.
configMapGenerator:
  - name: racewatch
    files: [agent.yaml]
