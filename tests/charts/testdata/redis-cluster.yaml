# With common.yaml, every value but those that exclude one of these.
redisCluster:
  name: name-a
  serviceType: LoadBalancer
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
  clusterVersion: v6
  persistenceEnabled: true
  enableMasterSlaveAntiAffinity: true
  leader:
    replicas: 14
    serviceType: ClusterIP
    nodeSelector: {disk: disk-leader}
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: apart-leader}]}}
    tolerations: [{key: taint-leader, operator: Exists}]
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: spread-leader, whenUnsatisfiable: DoNotSchedule}]
    securityContext: {runAsUser: 2014}
    livenessProbe: {periodSeconds: 78}
    readinessProbe: {periodSeconds: 79}
    pdb: {enabled: true, minAvailable: 1, maxUnavailable: 4}
  follower:
    replicas: 28
    serviceType: ClusterIP
    nodeSelector: {disk: disk-follower}
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: apart-follower}]}}
    tolerations: [{key: taint-follower, operator: Exists}]
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: spread-follower, whenUnsatisfiable: DoNotSchedule}]
    securityContext: {runAsUser: 2028}
    livenessProbe: {periodSeconds: 106}
    readinessProbe: {periodSeconds: 107}
    pdb: {enabled: true, minAvailable: 1, maxUnavailable: 18}
podManagementPolicy: Parallel
storageSpec:
  keepAfterDelete: false
  volumeClaimTemplate: {spec: {storageClassName: class-a}}
  volumeMount: {volume: [{name: extra, configMap: {name: extra-files}}], mountPath: [{name: extra, mountPath: /extra}]}
  nodeConfVolume: true
  nodeConfVolumeClaimTemplate: {spec: {storageClassName: class-b}}
acl:
  secret: {secretName: acl-a, defaultMode: 292, optional: true, items: [{key: item-4, path: user.acl}]}
restoreFrom:
  s3: {endpoint: "http://store.example", bucket: bucket-a, prefix: prefix-a, region: region-a, credentialsSecret: store-login}
failover: {leaseDuration: 2.5s, busyTimeout: 47s, lostNodeTimeout: 23m0s}
users: {orders: {rules: ["+@read"], rotationOverlap: 17m0s}}
externalAccess: {type: LoadBalancer, domain: a.example.com, annotations: {each: each-a}, loadBalancerSourceRanges: [192.0.2.0/24]}
