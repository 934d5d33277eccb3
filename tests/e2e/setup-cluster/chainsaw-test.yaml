apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: setup-cluster
spec:
  description: The Cluster example forms, protects each shard from drains, and scales out and in.
  steps:
    - name: forms three shards
      try:
        - apply: {file: ../../../examples/cluster.yaml}
        - script:
            content: |
              . ../lib.sh
              ready rediscluster/cluster
              expect 'Ready 3 3' field rediscluster/cluster '.status.state} {.status.readyLeaderReplicas} {.status.readyFollowerReplicas'
              cluster_agrees cluster
              expect 'cluster-leader-0 cluster-leader-1 cluster-leader-2' pods redis-role=master
              expect 'cluster-follower-1 cluster-leader-1' pods redis.opstreelabs.in/shard=1
              expect 'NOAUTH .*' anonymous_cli cluster-leader-0 -h cluster-master ping
              spread_keys cluster-leader-0 100
    - name: lets a drain take one member of a shard, and not the other
      try:
        - script:
            content: |
              . ../lib.sh
              evict() {
                printf '{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"%s"}}' "$1" |
                  kubectl create --raw "/api/v1/namespaces/$NAMESPACE/pods/$1/eviction" --filename - 2>&1 || true
              }
              eventually 1 field pdb/cluster-shard-0 .status.disruptionsAllowed
              expect '.*"Success".*' evict cluster-leader-0
              expect '.*disruption budget.*' evict cluster-follower-0
              eventually cluster-follower-0 field rediscluster/cluster '.status.shards[0].primary'
    - name: scales to four shards and back
      try:
        - script:
            content: |
              . ../lib.sh
              for shards in 4 3; do
                k scale rediscluster/cluster --replicas "$shards"
                eventually "$(field rediscluster/cluster .metadata.generation) Ready" field rediscluster/cluster '.status.observedGeneration} {.status.state'
                cluster_agrees cluster
                expect "cluster_known_nodes:$((2 * shards)).*" cli cluster-leader-1 cluster info
                expect 100 count_keys cluster-leader-1 100
              done
