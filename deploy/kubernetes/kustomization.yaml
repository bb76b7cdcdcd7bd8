apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: lockgate
resources:
  - gateway.yaml
  - network.yaml
images:
  - name: lockgate
    newName: registry.example.com/lockgate
    newTag: 0.2.0
configMapGenerator:
  - name: lockgate
    files: [lockgate.toml, policy.toml]
    options:
      # Under a lasting name, a change reaches the running pods, which reload it.
      disableNameSuffixHash: true
