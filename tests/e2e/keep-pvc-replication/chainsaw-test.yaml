apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: keep-pvc-replication
spec:
  description: keepAfterDelete decides what happens to the claims of a RedisReplication.
  steps:
    - name: true keeps the claims, and applying again brings back the newest data
      try:
        - apply: {file: replication.yaml}
        - script:
            content: |
              . ../lib.sh
              ready redisreplication/redis-replication
              # The newest data must be found on a pod other than the first.
              delete_primary redis-replication
              expect OK cli "$(primary redis-replication)" set key value
              remove redisreplication/redis-replication redis-replication
              expect '(redis-replication-redis-replication-[012] ?){3}' claims
        - apply: {file: replication.yaml}
        - script:
            content: |
              . ../lib.sh
              ready redisreplication/redis-replication
              for i in 0 1 2; do expect value cli "redis-replication-$i" get key; done
    - name: false deletes its own claims and no other
      try:
        - apply: {file: bystander.yaml}
        - script:
            content: |
              . ../lib.sh
              k patch redisreplication/redis-replication --type merge --patch '{"spec": {"storage": {"keepAfterDelete": false}}}'
              remove redisreplication/redis-replication redis-replication
              eventually redis-replication-redis-replication-backup claims
