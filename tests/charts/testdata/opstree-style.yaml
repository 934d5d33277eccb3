# The forms in which values files for the Opstree charts say "nothing".
redisReplication:
  name: ""
  tag: v7.0.15
  imagePullSecrets: []
  redisSecret: {secretName: "", secretKey: ""}
  persistentVolumeClaimRetentionPolicy: {}
  maxMemoryPercentOfLimit: 0
  livenessProbe:
externalService: {enabled: false, nodePort: ""}
sidecars: {name: "", image: "", imagePullPolicy: IfNotPresent, env: {}}
env: {}
labels: []
nodeSelector:
pdb: {enabled: false, minAvailable: 1, maxUnavailable: null}
TLS: {ca: ca.crt, cert: tls.crt, key: tls.key, secret: {secretName: ""}}
acl: {secret: {secretName: ""}}
sentinel: {enabled: true, tag: v7.0.15, resolveHostnames: no}
