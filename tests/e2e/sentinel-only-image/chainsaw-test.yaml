apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: sentinel-only-image
spec:
  description: An image with redis-sentinel and no shell works under the restricted Pod Security profile.
  namespaceTemplate:
    metadata:
      labels: {pod-security.kubernetes.io/enforce: restricted}
  steps:
    - try:
        - apply: {file: resources.yaml}
        - script:
            content: |
              . ../lib.sh
              ready redisreplication/store redissentinel/store
              if k exec store-sentinel-0 -- sh -c true; then fail "the image has a shell"; fi
              eventually "$(field pod/store-0 .status.podIP)" sentinel_primary store-0 store-sentinel myMaster
              eventually 'OK 3 usable .*' cli store-0 -h store-sentinel -p 26379 sentinel ckquorum myMaster
