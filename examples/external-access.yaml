# A Cluster that clients outside Kubernetes can follow. Give them any of these addresses:
#   kubectl get rediscluster public -o jsonpath='{.status.externalAddresses}'
# First create its password:
#   kubectl create secret generic redis-password --from-literal=password="$(openssl rand -hex 16)"
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisCluster
metadata:
  name: public
spec:
  clusterSize: 3
  redisFollower: {replicas: 0}
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, key: password}
  externalAccess:
    type: NodePort
