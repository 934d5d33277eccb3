# The operator without its namespace and CRDs, and so safe to delete.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: redis-operator
labels:
  - pairs:
      app.kubernetes.io/name: redis-operator
    includeTemplates: true
resources:
  - ../rbac
  - ../manager
  - ../webhook
