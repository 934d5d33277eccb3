# With common.yaml, every value but those that exclude one of these.
redisSentinel:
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
  clusterSize: 5
nodeSelector: {disk: disk-a}
affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: apart-a}]}}
tolerations: [{key: taint-a, operator: Exists}]
topologySpreadConstraints: [{maxSkew: 1, topologyKey: spread-a, whenUnsatisfiable: DoNotSchedule}]
securityContext: {runAsUser: 2010}
livenessProbe: {periodSeconds: 51}
readinessProbe: {periodSeconds: 52}
pdb: {enabled: true, minAvailable: 1, maxUnavailable: 2}
podManagementPolicy: Parallel
externalService: {nodePort: 30003}
redisSentinelConfig:
  quorum: 4
  parallelSyncs: 6
  failoverTimeout: 1800000
  downAfterMilliseconds: "7003"
  resolveHostnames: yes
  announceHostnames: "yes"
  redisReplicationName: watched
  redisReplicationPassword: {secretName: watched-login, secretKey: watched-key}
  masterGroupName: group-a
  redisPort: 7005
externalAccess: {type: LoadBalancer, domain: a.example.com, annotations: {each: each-a}, loadBalancerSourceRanges: [192.0.2.0/24]}
