apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: cluster-shapes
spec:
  description: A Cluster of one pod, one on the host's network and another port, and one behind node ports.
  namespaceTemplate:
    metadata:
      labels: {pod-security.kubernetes.io/enforce: privileged}
  steps:
    - name: each forms and announces the right address
      try:
        - apply: {file: clusters.yaml}
        - script:
            content: |
              . ../lib.sh
              ready rediscluster/lone rediscluster/host rediscluster/exposed
              cluster_agrees lone
              expect ".* $(field pod/host-leader-0 .status.hostIP):7301@17301.* myself,master .* 0-16383" cli host-leader-0 -p 7301 cluster nodes
              CLI=valkey-cli
              announced="$(field pod/exposed-leader-1 .status.hostIP):$(field service/exposed-leader-1 '.spec.ports[0].nodePort')"
              eventually ".* $announced@.*" cli exposed-leader-0 cluster nodes
              spread_keys exposed-leader-0 50
              expect 50 count_keys exposed-follower-0 50
              k delete pod exposed-leader-0
              eventually exposed-follower-0 field rediscluster/exposed '.status.shards[0].primary'
              eventually 50 count_keys exposed-leader-1 50
