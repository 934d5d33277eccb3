# Counts up in both sites at once until /tmp/stop exists, and keeps each reply: the number, and the server's time.
apiVersion: v1
kind: Pod
metadata:
  name: writers
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: writers
      image: redis:7
      command:
        - sh
        - -c
        - |
          count="local t = redis.call('time') return redis.call('incr', 'counter') .. ' ' .. t[1] .. ' ' .. t[2]"
          for site in EAST WEST; do
            until [ -e /tmp/stop ]; do
              redis-cli -h "sessions-master.$site" -r 500 -i 0.002 eval "$count" 0 || sleep 0.05
            done >"/tmp/$site" 2>&1 &
          done
          wait
          echo stopped >/tmp/stopped
          exec tail -f /dev/null
      env:
        - name: REDISCLI_AUTH
          valueFrom: {secretKeyRef: {name: redis-password, key: password}}
