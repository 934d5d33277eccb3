# What the operator needs for itself, in its own namespace. RBAC cannot limit "create" by name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: redis-operator-self
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [6cab913b.redis.opstreelabs.in]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [redis-operator-webhook-cert]
    verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: redis-operator-self
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: redis-operator-self
subjects:
  - kind: ServiceAccount
    name: redis-operator
