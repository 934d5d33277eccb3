# The keys are those of the Opstree chart of the same name, so its values files carry over.

redisSentinel:
  clusterSize: 3
  # Names the resource. Empty means the release's name.
  name: ""
  # Both empty: redis:8, or the Opstree image that the instance runs already. Quote a tag such as "7.4".
  image: ""
  tag: ""
  imagePullPolicy: IfNotPresent
  imagePullSecrets: []
  redisSecret:
    # An existing Secret. Without one, the operator generates <name>-password.
    secretName: ""
    secretKey: ""
    # null: generate, unless the instance already runs with no password. true: always. false: never.
    generate: null
    # How long the old password stays valid after a change. Empty means 5m.
    rotationOverlap: ""
  # The type of the "-additional" Service.
  serviceType: ClusterIP
  resources: {}
  minReadySeconds: 0
  ignoreAnnotations: []

redisSentinelConfig:
  # The RedisReplication to watch, in the same namespace.
  redisReplicationName: redis-replication
  masterGroupName: myMaster
  quorum: 2
  parallelSyncs: 1
  failoverTimeout: 180000
  downAfterMilliseconds: 30000
  resolveHostnames: "no"
  announceHostnames: "no"

# enabled: null keeps the operator's default budget, and false means none. maxUnavailable wins.
pdb:
  enabled: null
  minAvailable: 1
  maxUnavailable: null

nodeSelector: {}
affinity: {}
tolerations: []
topologySpreadConstraints: []
securityContext: {}
livenessProbe: {}
readinessProbe: {}

# Lines of sentinel.conf.
externalConfig:
  enabled: false
  data: ""

# Stops all pods, and keeps the volumes.
hibernate: false

# Keeps other pods off the internal ports. "from" lists who may connect as a client; empty means everyone.
networkPolicy:
  enabled: false
  from: []

# generate, or naming a Secret, turns TLS on. An empty ca means ca.crt, where the Secret has it.
TLS:
  generate: false
  # Lets clients with no TLS in too, while they move.
  allowPlaintext: false
  secret:
    secretName: ""
  cert: tls.crt
  key: tls.key
  ca: ""

# A LoadBalancer or NodePort for each pod, to which clients outside Kubernetes are sent. A type turns it on.
externalAccess:
  type:
  domain: ""
  annotations: {}
  loadBalancerSourceRanges: []

externalService:
  enabled: false
  serviceType: NodePort
  port: 26379
  annotations: {}

redisExporter:
  enabled: false
  image: quay.io/opstree/redis-exporter
  tag: v1.44.0
  imagePullPolicy: IfNotPresent
  resources: {}
  env: []
  securityContext: {}
  # Created by the operator, as soon as the cluster has that kind.
  podMonitor:
    enabled: false
    interval: ""
    labels: {}

# Created by Helm, so the kind must exist. It needs the exporter. Use this or podMonitor.
serviceMonitor:
  enabled: false
  interval: 30s
  scrapeTimeout: 10s
  namespace: ""
  extraLabels: {}

initContainer:
  enabled: false
  image: ""
  imagePullPolicy: IfNotPresent
  resources: {}
  env: []
  command: []
  args: []

labels: {}
annotations: {}
env: []
sidecars: []
priorityClassName: ""
serviceAccountName: ""
# runAsUser and fsGroup default to 1000, except on OpenShift, which assigns them.
podSecurityContext: {}

# Merged over the spec, for fields that have no value here.
extraSpec: {}
