apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: exporter
spec:
  description: The exporter logs in and serves metrics on its Service, on the default port or another.
  steps:
    - try:
        - apply: {file: ../shared/password.yaml}
        - apply: {file: ../shared/exported.yaml}
        - script:
            content: |
              . ../lib.sh
              metrics() { kubectl get --raw "/api/v1/namespaces/$NAMESPACE/services/$1:redis-exporter/proxy/metrics" | grep '^redis_up'; }
              ready redis/cache redisreplication/store redissentinel/store
              for service in cache-metrics store-metrics store-sentinel-metrics; do
                eventually 'redis_up 1' metrics "$service"
              done
              expect 9121 field service/cache-metrics '.spec.ports[*].port'
              expect 9200 field service/store-metrics '.spec.ports[*].port'
