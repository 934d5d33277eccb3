# The keys of the four charts. hack/schemagen turns each entry of "charts" into that chart's values.schema.json.
# A mapping lists the known keys; the templates ignore any other.
# A string lists types, or after "one of" values. Every key may be null.

parts:
  secret: &secret
    secretName: string
    secretKey: string
  password: &password
    <<: *secret
    generate: boolean
    rotationOverlap: string
  secretVolume: &secretVolume
    secretName: string
    items: array
    defaultMode: integer
    optional: boolean
  pullPolicy: &pullPolicy one of Always IfNotPresent Never
  serviceType: &serviceType one of ClusterIP NodePort LoadBalancer
  podManagementPolicy: &podManagementPolicy one of OrderedReady Parallel
  pods: &pods
    image: string
    tag: string integer
    imagePullPolicy: *pullPolicy
    imagePullSecrets: array
    redisSecret: *password
    resources: object
    minReadySeconds: integer
    persistentVolumeClaimRetentionPolicy: object
    ignoreAnnotations: array
  own: &own
    <<: *pods
    name: string
    serviceType: *serviceType
    recreateStatefulSetOnUpdateInvalid: boolean
  ownData: &ownData
    <<: *own
    maxMemoryPercentOfLimit: integer
    dynamicConfig: array
  placement: &placement
    nodeSelector: object
    affinity: object
    tolerations: array
    topologySpreadConstraints: array
    securityContext: object
  probes: &probes
    livenessProbe: object
    readinessProbe: object
  pdb: &pdb
    enabled: boolean
    minAvailable: integer
    maxUnavailable: integer
  failover: &failover
    leaseDuration: string
    busyTimeout: string
    lostNodeTimeout: string
  sentinelSettings: &sentinelSettings
    quorum: string integer
    parallelSyncs: string integer
    failoverTimeout: string integer
    downAfterMilliseconds: string integer
    resolveHostnames: string boolean
    announceHostnames: string boolean
  externalService: &externalService
    enabled: boolean
    serviceType: *serviceType
    port: integer
    annotations: object
  externalAccess: &externalAccess
    type: one of LoadBalancer NodePort
    domain: string
    annotations: object
    loadBalancerSourceRanges: array
  storage: &storage
    keepAfterDelete: boolean
    volumeClaimTemplate: object
    volumeMount: object
  common: &common
    # For a parent chart, and what Helm adds for the library.
    enabled: boolean
    global: object
    redis-common: object
    labels: object
    annotations: object
    env: array
    sidecars: array object
    priorityClassName: string
    serviceAccountName: string
    podSecurityContext: object
    extraSpec: object
    externalConfig: {enabled: boolean, data: string}
    externalService:
      <<: *externalService
      nodePort: integer string
    serviceMonitor: {enabled: boolean, interval: string, scrapeTimeout: string, namespace: string, extraLabels: object}
    redisExporter:
      enabled: boolean
      image: string
      tag: string integer
      imagePullPolicy: *pullPolicy
      resources: object
      env: array
      securityContext: object
      podMonitor: {enabled: boolean, interval: string, labels: object}
    initContainer:
      enabled: boolean
      image: string
      imagePullPolicy: *pullPolicy
      resources: object
      env: array
      command: array
      args: array
      securityContext: object
    hibernate: boolean
    networkPolicy: {enabled: boolean, from: array}
    TLS: {generate: boolean, allowPlaintext: boolean, ca: string, cert: string, key: string, secret: *secretVolume}
  data: &data
    <<: *common
    acl: {secret: *secretVolume, persistentVolumeClaim: string}
    users: object
    storageSpec: *storage
    restoreFrom:
      backupName: string
      scheduleName: string
      time: string
      beforeLastFlush: boolean
      s3: {endpoint: string, bucket: string, prefix: string, region: string, credentialsSecret: string}
  role: &role
    <<: [*placement, *probes]
    replicas: integer
    serviceType: *serviceType
    pdb: *pdb

charts:
  redis:
    <<: [*data, *placement]
    redisStandalone: *ownData

  redis-replication:
    <<: [*data, *placement]
    redisReplication:
      <<: [*ownData, *probes]
      clusterSize: integer
    pdb: *pdb
    podManagementPolicy: *podManagementPolicy
    failover: *failover
    durability: one of Asynchronous Synchronous
    externalAccess: *externalAccess
    replicaOf:
      host: string
      port: integer
      username: string
      passwordSecret: {name: string, key: string}
      tls: object
      standby: boolean
    promotionToken: string
    sentinel:
      <<: [*pods, *placement, *sentinelSettings]
      enabled: boolean
      size: integer
      additionalSentinelConfig: string
      podSecurityContext: object
      priorityClassName: string
      terminationGracePeriodSeconds: integer
      serviceAccountName: string

  redis-sentinel:
    <<: [*common, *placement, *probes]
    redisSentinel:
      <<: *own
      clusterSize: integer
    pdb: *pdb
    podManagementPolicy: *podManagementPolicy
    externalAccess: *externalAccess
    redisSentinelConfig:
      <<: *sentinelSettings
      redisReplicationName: string
      redisReplicationPassword: *secret
      masterGroupName: string
      redisPort: string integer

  redis-cluster:
    <<: *data
    redisCluster:
      <<: *ownData
      clusterSize: integer
      clusterVersion: string
      persistenceEnabled: boolean
      enableMasterSlaveAntiAffinity: boolean
      leader: *role
      follower: *role
    failover: *failover
    podManagementPolicy: *podManagementPolicy
    externalService: *externalService
    externalAccess: *externalAccess
    storageSpec:
      <<: *storage
      nodeConfVolume: boolean
      nodeConfVolumeClaimTemplate: object
