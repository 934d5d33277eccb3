apiVersion: chainsaw.kyverno.io/v1alpha1
kind: StepTemplate
metadata:
  name: engine
spec:
  try:
    - apply: {file: ../shared/password.yaml}
    - apply:
        resource:
          apiVersion: redis.redis.opstreelabs.in/v1beta2
          kind: RedisReplication
          metadata: {name: ($name)}
          spec:
            clusterSize: 2
            kubernetesConfig:
              image: ($image)
              redisSecret: {name: redis-password, key: password}
            sentinel: {size: 3, image: ($image)}
    - script:
        env: [{name: NAME, value: ($name)}, {name: VERSION, value: ($version)}]
        content: |
          . ../lib.sh
          CLI=${NAME%-*}-cli
          ready "redisreplication/$NAME"
          expect "$VERSION" cli "$NAME-0" info server
          expect OK cli "$NAME-0" set key value
          delete_primary "$NAME"
          sentinels_agree "$NAME" "$NAME-s" mymaster
          for i in 0 1; do expect value cli "$NAME-$i" get key; done
          k delete "redisreplication/$NAME"
