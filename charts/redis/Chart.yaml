apiVersion: v2
name: redis
description: A single Redis server, run by the Redis operator
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"
keywords: [redis, valkey]
dependencies:
  # Linked under charts/, so Helm has nothing to fetch. Flux drops links, and follows the repository.
  - name: redis-common
    version: 0.2.0
    repository: file://../redis-common
