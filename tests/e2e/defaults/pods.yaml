apiVersion: chainsaw.kyverno.io/v1alpha1
kind: StepTemplate
metadata:
  name: pods
spec:
  try:
    - assert:
        resource:
          apiVersion: apps/v1
          kind: StatefulSet
          metadata: {name: ($name)}
          spec:
            podManagementPolicy: Parallel
            updateStrategy: {type: OnDelete}
            template:
              spec:
                enableServiceLinks: false
                securityContext: {runAsUser: 1000, fsGroup: 1000}
                (initContainers[].name): [init-agent]
                (containers[0]):
                  securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false}
                  livenessProbe: {httpGet: {port: agent, path: /livez}}
                  readinessProbe: {httpGet: {port: agent, path: /readyz}}
