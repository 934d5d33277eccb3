apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: import
spec:
  description: An import under write load survives a failover, and its cutover loses nothing.
  namespaceTemplate:
    metadata:
      labels: {pod-security.kubernetes.io/enforce: restricted}
  steps:
    - name: An outside server under load
      try:
        - apply: {file: ../shared/password.yaml}
        - assert:
            resource: {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}
        - script: {content: . ../backup.sh; make_certificate}
        - apply: {file: outside.yaml}
    - name: Import, fail over and cut over
      try:
        - script:
            content: |
              . ../backup.sh
              source='replicaOf: {host: outside, passwordSecret: {name: outside, key: password}, tls: {secretName: tls}}'
              k create secret generic outside --from-literal password=outside-5e1c
              instance RedisReplication store redis:8 "clusterSize: 2, $source"
              ready redisreplication/store
              eventually 'true [0-9]+' field redisreplication/store '.status.replicaOf.linkUp} {.status.replicaOf.lagBytes'
              old=$(primary store)
              expect 'READONLY .*' say "$old" set key value
              k delete pod "$old"
              eventually moved primary_moved store "$old"
              eventually slave say "$old" role
              ready "pod/$old" redisreplication/store
              
              k exec outside --container writer -- touch /tmp/stop
              eventually '[0-9]+' k exec outside --container writer -- cat /tmp/acknowledged
              count=$got
              k patch redisreplication/store --type json --patch '[{"op": "remove", "path": "/spec/replicaOf"}]'
              eventually '' field redisreplication/store .status.replicaOf
              ready redisreplication/store
              expect $((count + 1)) say "$(primary store)" incr counter
              for i in 0 1; do eventually $((count + 1)) say "store-$i" get counter; done
              
              k patch redisreplication/store --type merge --patch "spec: {$source}"
              eventually 'True ImportRefused .*holds data.*' condition redisreplication/store Stalled
              expect $((count + 2)) say "$(primary store)" incr counter
