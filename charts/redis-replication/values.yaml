# The keys are those of the Opstree chart of the same name, so its values files carry over.

redisReplication:
  # Pods, the primary included.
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
  persistentVolumeClaimRetentionPolicy: {}
  # 0 leaves maxmemory to the operator.
  maxMemoryPercentOfLimit: 0
  # Such as "maxmemory-policy allkeys-lru".
  dynamicConfig: []
  livenessProbe: {}
  readinessProbe: {}

# Sentinels that watch this replication under the name "mymaster".
sentinel:
  enabled: false
  size: 3
  # These two follow the same rules as the servers'.
  image: ""
  tag: ""
  imagePullPolicy: IfNotPresent
  # Left empty, it is the servers' password. generate: false means none.
  redisSecret:
    secretName: ""
    secretKey: ""
    generate: null
  resources: {}
  parallelSyncs: 1
  failoverTimeout: 10000
  downAfterMilliseconds: 5000
  resolveHostnames: "no"
  announceHostnames: "no"
  # The name of a ConfigMap.
  additionalSentinelConfig: ""
  nodeSelector: {}
  affinity: {}
  tolerations: []
  topologySpreadConstraints: []
  securityContext: {}
  podSecurityContext: {}
  priorityClassName: ""
  serviceAccountName: ""

# Synchronous loses no acknowledged write in a failover. It needs 3 or more pods and no Sentinel. Empty means Asynchronous.
durability:

failover:
  # How long a primary may go without hearing from a majority of its group. Empty means 1s.
  leaseDuration: ""
  # How long a server may run one slow command before it is given up as hung. Empty means 60s.
  busyTimeout: ""
  # How long a node may be away before its pods are replaced. Empty means 10m, and 0s never.
  lostNodeTimeout: ""

# An outside Redis to copy until this is removed: host, port, username, passwordSecret and tls.
# With standby: true, it is another site that this one can take over from.
replicaOf: {}
# Promotes a standby when replicaOf is removed: status.replicaOf.demotionToken of the other site.
promotionToken: ""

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

# Becomes spec.storage. null means no volume.
storageSpec:
  # The volumes outlive the release unless you add keepAfterDelete: false.
  volumeClaimTemplate:
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests:
          storage: 1Gi

# A backup for a new instance to start from: backupName, or s3.
restoreFrom: {}

# The spec of a RedisUser by each username, such as orders: {rules: ["~orders:*", "+@read +@write"]}.
# Its Secret is <name>-<username>-user-connection.
users: {}

# Where user.acl comes from: one of the two.
acl:
  secret:
    secretName: ""
  persistentVolumeClaim: ""

# Lines of redis.conf.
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
  port: 6379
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
