apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: refusals
spec:
  description: Admission refuses what cannot work, and names the field. Each step starts with a spec that passes.
  steps:
    - name: Redis
      try:
        - script:
            content: |
              . ../lib.sh
              valid='kubernetesConfig: {image: "redis:8"}'
              dry_run Redis "$(printf 'a%051d' 0)" "$valid"
              refused metadata.name Redis "$(printf 'a%052d' 0)" "$valid"
              refused metadata.name Redis has.dot "$valid"
              refused spec.kubernetesConfig.image Redis r 'kubernetesConfig: {image: ""}'
              refused spec.kubernetesConfig.redisSecret Redis r 'kubernetesConfig: {image: "redis:8", redisSecret: {key: password}}'
              refused spec.acl Redis r "$valid, acl: {secret: {secretName: a}, persistentVolumeClaim: b}"
              refused 'spec.redisConfig.dynamicConfig[0]' Redis r "$valid"', redisConfig: {dynamicConfig: ["hz 10\nport 1"]}'
    - name: RedisReplication
      try:
        - script:
            content: |
              . ../lib.sh
              valid='kubernetesConfig: {image: "redis:8"}'
              dry_run RedisReplication r "$valid, clusterSize: 32"
              refused spec.clusterSize RedisReplication r "$valid, clusterSize: 33"
              refused spec.clusterSize RedisReplication r "$valid, clusterSize: -1"
              refused metadata.name RedisReplication "$(printf 'a%052d' 0)" "$valid, clusterSize: 3"
              refused 'spec.redisConfig.dynamicConfig[0]' RedisReplication r "$valid, clusterSize: 3, redisConfig: {dynamicConfig: [hz]}"
    - name: embedded Sentinels
      try:
        - script:
            content: |
              . ../lib.sh
              valid='kubernetesConfig: {image: "redis:8"}, clusterSize: 3'
              dry_run RedisReplication r "$valid, sentinel: {image: 'redis:8', size: 15}"
              refused spec.sentinel.size RedisReplication r "$valid, sentinel: {image: 'redis:8', size: 17}"
              refused spec.sentinel.failoverTimeout RedisReplication r "$valid, sentinel: {image: 'redis:8', size: 3, failoverTimeout: 10s}"
              refused metadata.name RedisReplication "$(printf 'a%051d' 0)" "$valid, sentinel: {image: 'redis:8', size: 3}"
    - name: RedisSentinel
      try:
        - script:
            content: |
              . ../lib.sh
              valid='kubernetesConfig: {image: "redis:8"}'
              config="$valid, redisSentinelConfig: {redisReplicationName: r"
              dry_run RedisSentinel "$(printf 'a%042d' 0)" "$config}"
              refused metadata.name RedisSentinel "$(printf 'a%043d' 0)" "$config}"
              refused spec.clusterSize RedisSentinel s "$config}, clusterSize: 17"
              refused spec.redisSentinelConfig.quorum RedisSentinel s "$config, quorum: '0'}"
              refused spec.redisSentinelConfig.masterGroupName RedisSentinel s "$config, masterGroupName: 'two words'}"
    - name: a name that collides with another resource's objects
      try:
        - apply: {file: waiting.yaml}
        - script:
            content: |
              . ../lib.sh
              # Once it has a condition, the operator's cache holds it.
              eventually 'False SecretMissing .*' condition redisreplication/first Ready
              refused first-master Redis first-master 'kubernetesConfig: {image: "redis:8"}'
