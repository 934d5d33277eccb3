# Installs everything: kubectl apply -k config/default
# To uninstall, delete config/operator. Deleting this would delete the CRDs, and every instance with them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - ../crd
  - ../operator
# The operator's image, which is also the agent's.
images:
  - name: redis-operator
    newName: redis-operator
    newTag: v0.2.0
