# One search; see docs/deploy.md. volume.yaml is applied on its own, so that `kubectl delete -k`
# keeps the run folder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - coordinator.yaml
  - workers.yaml
  - network.yaml

images:
  - name: dbso
    newName: registry.example.com/dbso
    newTag: 0.2.0

labels:
  - pairs:
      app.kubernetes.io/name: dbso
    includeTemplates: true

configMapGenerator:
  - name: dbso-settings
    files: [search.toml]

# dbso credentials --advertise dbso-coordinator:7400 --out deploy/kubernetes/secrets
secretGenerator:
  - name: dbso-credentials
    files: [secrets/credentials.toml]
  - name: dbso-join
    files: [secrets/join.toml]

patches:
  - path: hardening.yaml
    target:
      kind: Job
