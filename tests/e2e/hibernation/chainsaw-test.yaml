apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: hibernation
spec:
  description: The replication example hibernates, by the field and by kubectl scale, and gets TLS while it has no pods.
  steps:
    - use: {template: ../shared/client.yaml}
    - try:
        - apply: {file: ../../../examples/replication.yaml}
        - script:
            content: |
              . ../lib.sh
              ready redisreplication/store pod/client
              expect OK cli client -h store-master set key value
              # To Kubernetes, stopping all pods is a scale-in.
              k patch redisreplication store --type merge \
                --patch 'spec: {kubernetesConfig: {persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}'
              k patch redisreplication store --type merge --patch-file ../../../examples/hibernate.yaml
              eventually 'False Hibernated .*' condition redisreplication/store Ready
              expect '' pods app=store
              k scale redisreplication store --replicas 0
              k patch redisreplication store --type merge --patch 'spec: {hibernate: false}'
              k patch redisreplication store --type merge --patch-file ../../../examples/turn-on-tls.yaml
              eventually Preferred field redisreplication/store .status.TLS.stage
              expect '' pods app=store

              k scale redisreplication store --replicas 2
              ready redisreplication/store
              expect 'store-0 store-1' pods app=store
              expect value cli client -h store-master get key
              expect value cli store-0 -h store-master --tls --cacert /tls/ca.crt get key
              refused spec.hibernate Redis cache 'hibernate: true, kubernetesConfig: {image: "redis:8"}'
              refused spec.clusterSize RedisReplication cache 'clusterSize: 0, kubernetesConfig: {image: "redis:8"}'
