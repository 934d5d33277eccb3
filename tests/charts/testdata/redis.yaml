# With common.yaml, every value but those that exclude one of these.
redisStandalone:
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
nodeSelector: {disk: disk-a}
affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: apart-a}]}}
tolerations: [{key: taint-a, operator: Exists}]
topologySpreadConstraints: [{maxSkew: 1, topologyKey: spread-a, whenUnsatisfiable: DoNotSchedule}]
securityContext: {runAsUser: 2010}
storageSpec:
  keepAfterDelete: false
  volumeClaimTemplate: {spec: {storageClassName: class-a}}
  volumeMount: {volume: [{name: extra, configMap: {name: extra-files}}], mountPath: [{name: extra, mountPath: /extra}]}
externalService: {nodePort: 30001}
acl: {persistentVolumeClaim: acl-claim}
restoreFrom: {backupName: backup-a}
users: {orders: {rules: ["+@read"], rotationOverlap: 17m0s}}
