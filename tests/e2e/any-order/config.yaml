apiVersion: v1
kind: ConfigMap
metadata: {name: extra-config}
data:
  redis-additional.conf: |
    maxmemory-policy allkeys-lfu
