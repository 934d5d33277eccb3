# With common.yaml, every value but those that exclude one of these.
redisReplication:
  name: name-a
  serviceType: NodePort
  recreateStatefulSetOnUpdateInvalid: true
  image: image-a
  tag: tag-a
  imagePullPolicy: Never
  imagePullSecrets: [{name: pull-a}]
  redisSecret: {secretName: login-a, secretKey: key-a, generate: true, rotationOverlap: 310m0s}
  resources: {limits: {memory: 310Mi}}
  minReadySeconds: 311
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
  ignoreAnnotations: [ignored-a]
  maxMemoryPercentOfLimit: 61
  dynamicConfig: [maxmemory-policy allkeys-lru]
  clusterSize: 7
  livenessProbe: {periodSeconds: 51}
  readinessProbe: {periodSeconds: 52}
nodeSelector: {disk: disk-a}
affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: apart-a}]}}
tolerations: [{key: taint-a, operator: Exists}]
topologySpreadConstraints: [{maxSkew: 1, topologyKey: spread-a, whenUnsatisfiable: DoNotSchedule}]
securityContext: {runAsUser: 2010}
pdb: {enabled: true, minAvailable: 1, maxUnavailable: 2}
podManagementPolicy: Parallel
storageSpec:
  keepAfterDelete: false
  volumeClaimTemplate: {spec: {storageClassName: class-a}}
  volumeMount: {volume: [{name: extra, configMap: {name: extra-files}}], mountPath: [{name: extra, mountPath: /extra}]}
externalService: {nodePort: 30002}
acl:
  secret: {secretName: acl-a, defaultMode: 292, optional: true, items: [{key: item-4, path: user.acl}]}
replicaOf:
  host: source.example
  port: 7004
  username: user-a
  passwordSecret: {name: source-login, key: source-key}
  tls: {secretName: source-tls}
sentinel:
  enabled: true
  size: 5
  image: image-b
  tag: tag-b
  imagePullPolicy: Never
  imagePullSecrets: [{name: pull-b}]
  redisSecret: {secretName: login-b, secretKey: key-b, generate: true, rotationOverlap: 320m0s}
  resources: {limits: {memory: 320Mi}}
  minReadySeconds: 321
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
  ignoreAnnotations: [ignored-b]
  nodeSelector: {disk: disk-b}
  affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: apart-b}]}}
  tolerations: [{key: taint-b, operator: Exists}]
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: spread-b, whenUnsatisfiable: DoNotSchedule}]
  securityContext: {runAsUser: 2011}
  quorum: 4
  parallelSyncs: 6
  failoverTimeout: 1800000
  downAfterMilliseconds: "7003"
  resolveHostnames: yes
  announceHostnames: "yes"
  additionalSentinelConfig: sentinel-files
  podSecurityContext: {fsGroup: 2012}
  priorityClassName: priority-b
  terminationGracePeriodSeconds: 77
  serviceAccountName: account-b
failover: {leaseDuration: 2.5s, busyTimeout: 47s, lostNodeTimeout: 23m0s}
users: {orders: {rules: ["+@read"], rotationOverlap: 17m0s}}
externalAccess: {type: LoadBalancer, domain: a.example.com, annotations: {each: each-a}, loadBalancerSourceRanges: [192.0.2.0/24]}
durability: Asynchronous
