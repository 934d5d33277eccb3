apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: pod-cannot-start
spec:
  description: Ready names the pod that cannot start and the cause, and a corrected spec heals it.
  steps:
    - name: shows the cause
      try:
        - apply: {file: resources.yaml}
        - script:
            content: |
              . ../lib.sh
              cannot_start() {
                eventually "False PodCannotStart .*($2).*" condition "$1" Ready
                expect ".*${1#*/}-[0-9].*" condition "$1" Ready
              }
              cannot_start redis/bad-image 'ErrImagePull|ImagePullBackOff'
              cannot_start redisreplication/no-node Unschedulable
              cannot_start redis/no-volume 'unbound'
    - name: heals
      try:
        - script:
            content: |
              . ../lib.sh
              k patch redis/bad-image --type merge --patch '{"spec": {"kubernetesConfig": {"image": "redis:8"}}}'
              k patch redisreplication/no-node --type merge --patch '{"spec": {"nodeSelector": null}}'
              ready redis/bad-image redisreplication/no-node
