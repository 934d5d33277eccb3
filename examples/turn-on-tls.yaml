# A patch that gives replication.yaml TLS, and still lets clients in that have none:
#   kubectl patch redisreplication store --type merge --patch-file turn-on-tls.yaml
# Once they have all moved, remove allowPlaintext.
spec:
  TLS: {generate: true, allowPlaintext: true}
