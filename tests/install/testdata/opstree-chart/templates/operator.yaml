apiVersion: v1
kind: ServiceAccount
metadata:
  name: redis-operator
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: redis-operator
spec:
  replicas: 1
  selector:
    matchLabels: {name: redis-operator}
  template:
    metadata:
      labels: {name: redis-operator}
    spec:
      serviceAccountName: redis-operator
      containers:
        - name: redis-operator
          image: quay.io/opstree/redis-operator:v0.26.0
          command: [/operator, manager]
          args: [--leader-elect]
          env:
            - {name: ENABLE_WEBHOOKS, value: "true"}
            - {name: WATCH_NAMESPACE, value: {{ .Values.watch | default "" | quote }}}
          ports:
            - {name: probe, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probe}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}-mutating-webhook-configuration
webhooks:
  - name: ot-mutate-pod.opstree.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service: {name: webhook-service, namespace: {{ .Release.Namespace }}, path: /mutate-core-v1-pod}
    objectSelector:
      matchExpressions: [{key: redis_setup_type, operator: Exists}]
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
