apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: elsewhere
resources:
  - ../../../../config/default
images:
  - name: redis-operator
    newName: registry.example:5000/operator
    newTag: "7"
