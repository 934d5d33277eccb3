---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mutating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /mutate-redis-redis-opstreelabs-in-v1beta2-redis
  failurePolicy: Ignore
  name: default-redis.redis.opstreelabs.in
  rules:
  - apiGroups:
    - redis.redis.opstreelabs.in
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - redis
  sideEffects: None
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /mutate-redis-redis-opstreelabs-in-v1beta2-rediscluster
  failurePolicy: Ignore
  name: default-rediscluster.redis.opstreelabs.in
  rules:
  - apiGroups:
    - redis.redis.opstreelabs.in
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - redisclusters
  sideEffects: None
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /mutate-redis-redis-opstreelabs-in-v1beta2-redisreplication
  failurePolicy: Ignore
  name: default-redisreplication.redis.opstreelabs.in
  rules:
  - apiGroups:
    - redis.redis.opstreelabs.in
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - redisreplications
  sideEffects: None
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /mutate-redis-redis-opstreelabs-in-v1beta2-redissentinel
  failurePolicy: Ignore
  name: default-redissentinel.redis.opstreelabs.in
  rules:
  - apiGroups:
    - redis.redis.opstreelabs.in
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - redissentinels
  sideEffects: None
  timeoutSeconds: 5
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: validating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-redis-redis-opstreelabs-in-v1beta2-redis
  failurePolicy: Ignore
  name: validate-redis.redis.opstreelabs.in
  rules:
  - apiGroups:
    - redis.redis.opstreelabs.in
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - redis
  sideEffects: None
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-redis-redis-opstreelabs-in-v1beta2-rediscluster
  failurePolicy: Ignore
  name: validate-rediscluster.redis.opstreelabs.in
  rules:
  - apiGroups:
    - redis.redis.opstreelabs.in
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - redisclusters
  sideEffects: None
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-redis-redis-opstreelabs-in-v1beta2-redisreplication
  failurePolicy: Ignore
  name: validate-redisreplication.redis.opstreelabs.in
  rules:
  - apiGroups:
    - redis.redis.opstreelabs.in
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - redisreplications
  sideEffects: None
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-redis-redis-opstreelabs-in-v1beta2-redissentinel
  failurePolicy: Ignore
  name: validate-redissentinel.redis.opstreelabs.in
  rules:
  - apiGroups:
    - redis.redis.opstreelabs.in
    apiVersions:
    - v1beta2
    operations:
    - CREATE
    - UPDATE
    resources:
    - redissentinels
  sideEffects: None
  timeoutSeconds: 5
