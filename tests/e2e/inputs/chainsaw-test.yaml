apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: inputs
spec:
  description: Harmless and large inputs work, and what cannot work is refused by name.
  steps:
    - name: harmless lines and 5,000 users
      try:
        - script:
            content: |
              . ../lib.sh; . ./users.sh
              put_users 1 5000
              printf first | put_secret login password
        - apply: {file: resources.yaml}
        - script:
            content: |
              . ../lib.sh; . ./users.sh
              ready redis/same redis/tenants
              expect PONG login tenant-1 password-1
    - name: an edit and a rotation apply
      try:
        - script:
            content: |
              . ../lib.sh; . ./users.sh
              put_users 2 5001
              printf second | put_secret login password
              eventually '.*WRONGPASS.*' login tenant-1 password-1
              expect PONG login tenant-5001 password-5001
              eventually PONG login default second
    - name: refusals
      try:
        - script:
            content: |
              . ../lib.sh; . ./users.sh
              put_users 1 10001
              eventually 'True InvalidConfig the ACL .* 10001 users, and the limit is 10000 .*' condition redis/tenants Stalled
              expect PONG login tenant-2 password-2

              patch() { k patch "$1" --type merge --patch "$2" 2>&1 || true; }
              expect '.*spec.storage.volumeClaimTemplate: Forbidden: .*' patch redis/same \
                '{"spec": {"storage": {"volumeClaimTemplate": {"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}}}}'
              patch configmap/same '{"data": {"redis-additional.conf": "bind 127.0.0.1\ndir ./\ndaemonize yes"}}'
              eventually 'True InvalidConfig .*line 1: bind.*line 3: daemonize.*' condition redis/same Stalled

              valid='kubernetesConfig: {image: "redis:7"}'
              refused spec.clusterSize RedisReplication r "$valid, clusterSize: 2147483648"
              refused limits.memory Redis r 'kubernetesConfig: {image: "redis:7", resources: {limits: {memory: 512m}}}'
              refused spec.storage RedisCluster c "$valid, clusterSize: 3, persistenceEnabled: true"
