apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: external-access
spec:
  description: The example redirects clients to the ports of the nodes, and exposes nothing once it has no password.
  steps:
    - use: {template: ../shared/client.yaml}
    - try:
        - apply: {file: ../../../examples/external-access.yaml}
        - script:
            content: |
              . ../lib.sh
              ready rediscluster/public pod/client
              first=$(field rediscluster/public .status.externalAddresses.public-leader-0)
              last=$(field rediscluster/public .status.externalAddresses.public-leader-2)
              eventually "MOVED 15495 $last" cli client -h "${first%:*}" -p "${first##*:}" get a
              expect OK cli client -c -h "${first%:*}" -p "${first##*:}" set a value

              k patch rediscluster public --type merge --patch 'spec: {kubernetesConfig: {redisSecret: null}}'
              eventually ClusterIP field service/public-leader-2-ext .spec.type
              eventually 'True .* has no password.*' condition rediscluster/public PartlyApplied
              eventually "MOVED 15495 $(field pod/public-leader-2 .status.podIP):6379" anonymous_cli client -h public-leader-0-ext get a
