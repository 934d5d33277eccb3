apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: engines
  labels: {length: long}
spec:
  description: Each supported image replicates and fails over under the restricted Pod Security profile.
  namespaceTemplate:
    metadata:
      labels: {pod-security.kubernetes.io/enforce: restricted}
  steps:
    - name: Redis 6.2
      use:
        template: engine.yaml
        with:
          bindings: [{name: name, value: redis-6}, {name: image, value: "redis:6.2"}, {name: version, value: 'redis_version:6\.2\..*'}]
    - name: Redis 7
      use:
        template: engine.yaml
        with:
          bindings: [{name: name, value: redis-7}, {name: image, value: "redis:7"}, {name: version, value: 'redis_version:7\..*'}]
    - name: Redis 8
      use:
        template: engine.yaml
        with:
          bindings: [{name: name, value: redis-8}, {name: image, value: "redis:8"}, {name: version, value: 'redis_version:8\..*'}]
    - name: Valkey 9
      use:
        template: engine.yaml
        with:
          bindings: [{name: name, value: valkey-9}, {name: image, value: "valkey/valkey:9"}, {name: version, value: 'valkey_version:9\..*'}]
