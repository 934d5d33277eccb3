# Every key that the Opstree operator's chart has.
redisOperator:
  name: redis-operator
  imageName: registry.example/redis-operator
  imageTag: ""
  initContainerImageTag: v0.26.0
  imagePullPolicy: Always
  imagePullSecrets: [{name: pull}]
  strategy: {type: Recreate}
  podAnnotations: {prometheus.io/port: 8080}
  podLabels: {team: data, name: ignored}
  extraArgs: [-zap-log-level=error]
  env:
    - {name: MAX_CONCURRENT_RECONCILES, value: 5}
    - {name: GOMEMLIMIT, value: 400MiB}
    - {name: INIT_CONTAINER_IMAGE, value: "quay.io/opstree/redis-operator:v0.26.0"}
  watchNamespace: ""
  serviceDNSDomain: cluster.local
  webhook: false
  automountServiceAccountToken: true
  pprof: {enabled: true, bindAddress: ":6060"}
  metrics: {enabled: true, bindAddress: ":9090"}
manager:
  config: {kubeClientTimeout: 60s, kubeClientQPS: 0.5, maxConcurrentReconciles: 3, execCommandTimeout: 5m}
featureGates: {GenerateConfigInInitContainer: false}
rbac: {enabled: true, scope: cluster}
serviceAccountName: redis-operator
serviceAccount: {automountServiceAccountToken: true}
service: {name: webhook-service, namespace: redis-operator}
certificate: {name: serving-cert, secretName: webhook-server-cert}
certmanager: {enabled: false, apiVersion: cert-manager.io/v1}
issuer:
  create: true
  kind: Issuer
  type: selfSigned
  name: redis-operator-issuer
  email: ops@example.com
  server: https://acme.example.com/directory
  privateKeySecretName: acme-key
  solver: {enabled: true, ingressClass: nginx}
replicas: 1
resources:
  requests: {cpu: 500m, memory: 500Mi}
  limits: {cpu: 500m, memory: 500Mi}
priorityClassName: ""
nodeSelector: {}
tolerations: [{operator: Exists}]
tolerateAllTaints: false
affinity: {}
podSecurityContext: {}
securityContext: {}
