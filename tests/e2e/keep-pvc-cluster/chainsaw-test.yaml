apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: keep-pvc-cluster
spec:
  description: A Cluster comes back over its kept volumes, at new addresses and with no status to go by.
  steps:
    - name: keeps its data and identities
      try:
        - script:
            content: |
              . ../lib.sh
              k apply --filename cluster.yaml
              ready rediscluster/kept
              spread_keys kept-leader-0 100
              id=$(cli kept-leader-0 cluster myid)
              remove rediscluster/kept kept-leader
              eventually '' pods app=kept-follower
              k apply --filename cluster.yaml
              ready rediscluster/kept
              expect "$id" cli kept-leader-0 cluster myid
              expect 100 count_keys kept-leader-0 100
    - name: deletes both kinds of claim when asked to
      try:
        - script:
            content: |
              . ../lib.sh
              k patch rediscluster/kept --type merge --patch '{"spec":{"storage":{"keepAfterDelete":false}}}'
              eventually '.*delete-volumes.*' field rediscluster/kept .metadata.finalizers
              remove rediscluster/kept kept-leader
              eventually '' claims
