apiVersion: v2
name: redis-operator
description: The Redis operator for Kubernetes that does not lose your data
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"
keywords: [redis, valkey, sentinel, operator]
