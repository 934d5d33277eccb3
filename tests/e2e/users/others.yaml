apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisUser
metadata: {name: typo}
spec:
  instance: {kind: RedisReplication, name: shop}
  rules: ["~*", "+gett"]
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisUser
metadata: {name: reports}
spec:
  instance: {kind: RedisReplication, name: shop}
  rules: ["~* &news +@read +subscribe"]
  passwordSecret: {name: reports-password}
---
apiVersion: v1
kind: Secret
metadata: {name: reports-password}
stringData: {password: "p@ss w/ord:#1\n"}
