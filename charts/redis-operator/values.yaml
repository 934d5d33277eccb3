# The keys are those of the Opstree operator's chart, so its values files carry over.

redisOperator:
  # Names the Deployment, and is the start of every other name.
  name: redis-operator
  # Redis pods copy their agent from this image too, so their nodes must be able to pull it.
  imageName: redis-operator
  # Empty means v<appVersion>. May end in @sha256:<digest>.
  imageTag: ""
  imagePullPolicy: IfNotPresent
  imagePullSecrets: []
  # Comma-separated, or a list. Empty means all namespaces, or with rbac.scope=namespace the release's.
  watchNamespace: ""
  serviceDNSDomain: cluster.local
  # Default and validate resources on admission. When off, mistakes show in conditions instead.
  webhook: true
  # null means 9443, and on GKE 10250, which the firewall of a private cluster lets the API server reach.
  webhookPort: null
  metrics:
    enabled: true
    bindAddress: ":8080"
    # HTTPS, with Kubernetes authentication and authorization.
    secure: false
  pprof:
    enabled: false
    bindAddress: ":6060"
  extraArgs: []
  env: []
  strategy: {}
  podAnnotations: {}
  podLabels: {}
  automountServiceAccountToken: true

manager:
  config:
    # Instances of each kind that are reconciled at once.
    maxConcurrentReconciles: 32
    kubeClientTimeout: 60s
    # 0 means no client-side limit.
    kubeClientQPS: 0

crds:
  # The CRDs are upgraded with the release and kept on uninstall. Only one release can own them.
  enabled: true

rbac:
  enabled: true
  # cluster: one ClusterRole. namespace: a Role in each watched namespace.
  scope: cluster

serviceAccountName: redis-operator
serviceAccount:
  automountServiceAccountToken: true

service:
  # The webhooks' Service. Empty means <redisOperator.name>-webhook.
  name: ""

certificate:
  # Empty means <redisOperator.name>-webhook-cert, for both.
  secretName: ""
  name: ""

# The operator issues its own webhook certificate unless this is enabled.
certmanager:
  enabled: false
issuer:
  create: true
  kind: Issuer
  name: redis-operator-issuer
  # selfSigned or acme. The keys below it are for acme.
  type: selfSigned
  email: ""
  server: ""
  privateKeySecretName: ""
  solver:
    ingressClass: ""

# The first two need the Prometheus operator's CRDs. Their labels are those by which a Prometheus selects them.
monitoring:
  podMonitor:
    enabled: false
    labels: {}
    # Further fields of the endpoint, such as interval, or authorization with metrics.secure.
    endpoint: {}
  prometheusRule:
    enabled: false
    labels: {}
    backupMaxAgeHours: 26
    # Where your on-call engineers can read the folder docs/. Each alert links to its runbook there.
    runbookBaseURL: https://github.com/redis-operator/redis-operator/blob/main/docs
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

# One leads, and the other takes over if the leader's node is lost.
replicas: 2

# A PodDisruptionBudget that lets one pod go at a time. A single replica gets none.
pdb:
  enabled: true

# No CPU limit: a throttled operator fails over late. Go's memory limit follows limits.memory.
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 512Mi

priorityClassName: ""
nodeSelector: {}
# Unless these cover it, a pod leaves a node that is not ready or unreachable after 30 s.
tolerations: []
# If empty, the pods prefer different zones.
affinity: {}
# If empty, the pods prefer different nodes.
topologySpreadConstraints: []

# The restricted Pod Security profile. The user ID is left to the image, or to OpenShift.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
