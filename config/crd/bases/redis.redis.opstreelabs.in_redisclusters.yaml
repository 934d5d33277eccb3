---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: redisclusters.redis.redis.opstreelabs.in
spec:
  group: redis.redis.opstreelabs.in
  names:
    categories:
    - redis-operator
    kind: RedisCluster
    listKind: RedisClusterList
    plural: redisclusters
    shortNames:
    - rclus
    singular: rediscluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterSize
      name: ClusterSize
      type: integer
    - jsonPath: .status.readyLeaderReplicas
      name: ReadyLeaderReplicas
      type: integer
    - jsonPath: .status.readyFollowerReplicas
      name: ReadyFollowerReplicas
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.state
      name: State
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      priority: 1
      type: date
    - jsonPath: .status.reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: 'RedisCluster is a Redis Cluster: keys are spread over shards,
          each a primary with replicas.'
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: The desired state.
            properties:
              TLS:
                description: |-
                  Makes the server port TLS-only, under the same number. It can be added and
                  removed while the instance runs.
                properties:
                  allowPlaintext:
                    description: Lets clients with no TLS in too, on the same port,
                      for as long as it is set.
                    type: boolean
                  ca:
                    description: Key of the CA certificate in the Secret. If empty,
                      "ca.crt" is used where the Secret has it.
                    type: string
                  cert:
                    description: Key of the certificate in the Secret. Defaults to
                      "tls.crt".
                    type: string
                  generate:
                    description: |-
                      Has the operator issue and renew a CA and a certificate, in place of secret.
                      A RedisSentinel shares those of its RedisReplication.
                    type: boolean
                  key:
                    description: Key of the private key in the Secret. Defaults to
                      "tls.key".
                    type: string
                  secret:
                    description: The Secret with the certificate, mounted at /tls.
                    properties:
                      defaultMode:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      defaultUser:
                        format: int64
                        type: integer
                      items:
                        items:
                          properties:
                            key:
                              type: string
                            mode:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            path:
                              type: string
                            user:
                              format: int64
                              type: integer
                          required:
                          - key
                          - path
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      optional:
                        type: boolean
                      secretName:
                        type: string
                    type: object
                type: object
                x-kubernetes-validations:
                - fieldPath: .secret
                  message: 'name the Secret with the certificate, set generate: true,
                    or leave TLS out'
                  reason: FieldValueRequired
                  rule: has(self.secret) || (has(self.generate) && self.generate)
              acl:
                description: Where the ACL file comes from. Absent or empty means
                  no ACL file.
                properties:
                  persistentVolumeClaim:
                    description: Name of an existing volume claim with user.acl at
                      its root, shared by all pods.
                    type: string
                  secret:
                    description: A Secret that yields the file user.acl.
                    properties:
                      defaultMode:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      defaultUser:
                        format: int64
                        type: integer
                      items:
                        items:
                          properties:
                            key:
                              type: string
                            mode:
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            path:
                              type: string
                            user:
                              format: int64
                              type: integer
                          required:
                          - key
                          - path
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      optional:
                        type: boolean
                      secretName:
                        type: string
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set secret or persistentVolumeClaim, not both
                  rule: '!(has(self.secret) && has(self.secret.secretName) && size(self.secret.secretName)
                    > 0 && has(self.persistentVolumeClaim) && size(self.persistentVolumeClaim)
                    > 0)'
              clusterSize:
                description: |-
                  Number of shards and also of followers, so 3 means 6 pods, unless
                  redisLeader.replicas or redisFollower.replicas says otherwise. 0 hibernates the Cluster.
                format: int32
                maximum: 100
                minimum: 0
                type: integer
              clusterVersion:
                default: v7
                description: Accepted for compatibility. Each pod finds out the version
                  of its own server.
                type: string
              env:
                description: Extra environment variables of the server container.
                items:
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                    valueFrom:
                      properties:
                        configMapKeyRef:
                          properties:
                            key:
                              type: string
                            name:
                              default: ""
                              type: string
                            optional:
                              type: boolean
                          required:
                          - key
                          type: object
                          x-kubernetes-map-type: atomic
                        fieldRef:
                          properties:
                            apiVersion:
                              type: string
                            fieldPath:
                              type: string
                          required:
                          - fieldPath
                          type: object
                          x-kubernetes-map-type: atomic
                        fileKeyRef:
                          properties:
                            key:
                              type: string
                            optional:
                              default: false
                              type: boolean
                            path:
                              type: string
                            volumeName:
                              type: string
                          required:
                          - key
                          - path
                          - volumeName
                          type: object
                          x-kubernetes-map-type: atomic
                        resourceFieldRef:
                          properties:
                            containerName:
                              type: string
                            divisor:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            resource:
                              type: string
                          required:
                          - resource
                          type: object
                          x-kubernetes-map-type: atomic
                        secretKeyRef:
                          properties:
                            key:
                              type: string
                            name:
                              default: ""
                              type: string
                            optional:
                              type: boolean
                          required:
                          - key
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                  required:
                  - name
                  type: object
                type: array
              externalAccess:
                description: |-
                  A Service for each pod, so that clients outside Kubernetes can follow redirects.
                  Replication stays inside.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations of the Services.
                    type: object
                  domain:
                    description: |-
                      Sends clients to <pod>.<domain>, in place of the address of the load balancer
                      or the node. Each Service is annotated with its name for ExternalDNS.
                    type: string
                  loadBalancerSourceRanges:
                    description: The address ranges from which the load balancers
                      take connections.
                    items:
                      type: string
                    type: array
                  type:
                    description: |-
                      Type of the Services. With no password they also need the annotation
                      redis.opstreelabs.in/allow-unauthenticated-access: "true".
                    enum:
                    - LoadBalancer
                    - NodePort
                    type: string
                required:
                - type
                type: object
              failover:
                description: How long a failure lasts before it is acted on.
                properties:
                  busyTimeout:
                    description: |-
                      How long a server that is running one slow command keeps its role before it is given up
                      as hung. At least "1s", and at least leaseDuration. Defaults to "60s".
                    pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                    type: string
                    x-kubernetes-validations:
                    - message: must be at least 1s
                      rule: duration(self) >= duration('1s')
                  leaseDuration:
                    description: |-
                      How long a primary may go without hearing from a majority of its group before its agent
                      stops it, and so how soon a lost node is failed over. From "500ms" to "1m". Defaults to "1s".
                    pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                    type: string
                    x-kubernetes-validations:
                    - message: must be from 500ms to 1m
                      rule: duration(self) >= duration('500ms') && duration(self)
                        <= duration('1m')
                  lostNodeTimeout:
                    description: |-
                      How long a node may be away before the pods on it are replaced on other nodes. Their
                      volumes are kept. "0s" turns replacement off. Defaults to "10m".
                    pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .busyTimeout
                  message: must be at least leaseDuration
                  rule: '!has(self.busyTimeout) || !has(self.leaseDuration) || duration(self.busyTimeout)
                    >= duration(self.leaseDuration)'
              hibernate:
                description: |-
                  Stops all pods and keeps the volumes, as does a clusterSize of 0. Servers
                  with no data volume are refused.
                type: boolean
              hostNetwork:
                description: Runs the pods in the network of their nodes.
                type: boolean
              hostPort:
                description: |-
                  A port of the node that leads to the server port; 0 means none. With no password it
                  also needs the annotation redis.opstreelabs.in/allow-unauthenticated-access: "true".
                format: int32
                maximum: 65535
                minimum: 0
                type: integer
              initContainer:
                description: |-
                  A container that runs before the server. It is named "init" plus the
                  name of the StatefulSet, and gets the data volume and the extra mounts.
                properties:
                  args:
                    description: Arguments of the command.
                    items:
                      type: string
                    type: array
                  command:
                    description: Replaces the entrypoint of the image.
                    items:
                      type: string
                    type: array
                  enabled:
                    description: Adds the container.
                    type: boolean
                  env:
                    description: Environment variables of the container. It gets none
                      of the server's.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  default: ""
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                              x-kubernetes-map-type: atomic
                            fileKeyRef:
                              properties:
                                key:
                                  type: string
                                optional:
                                  default: false
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                              type: object
                              x-kubernetes-map-type: atomic
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                              x-kubernetes-map-type: atomic
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  default: ""
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: Image of the container.
                    type: string
                  imagePullPolicy:
                    description: 'Pull policy of the image: Always, IfNotPresent or
                      Never.'
                    type: string
                  resources:
                    description: Resources of the container.
                    properties:
                      claims:
                        items:
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  securityContext:
                    description: Security context of the container.
                    properties:
                      allowPrivilegeEscalation:
                        type: boolean
                      appArmorProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      capabilities:
                        properties:
                          add:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          drop:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      privileged:
                        type: boolean
                      procMount:
                        type: string
                      readOnlyRootFilesystem:
                        type: boolean
                      runAsGroup:
                        format: int64
                        type: integer
                      runAsNonRoot:
                        type: boolean
                      runAsUser:
                        format: int64
                        type: integer
                      seLinuxOptions:
                        properties:
                          level:
                            type: string
                          role:
                            type: string
                          type:
                            type: string
                          user:
                            type: string
                        type: object
                      seccompProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      windowsOptions:
                        properties:
                          gmsaCredentialSpec:
                            type: string
                          gmsaCredentialSpecName:
                            type: string
                          hostProcess:
                            type: boolean
                          runAsUserName:
                            type: string
                        type: object
                    type: object
                required:
                - image
                type: object
              kubernetesConfig:
                description: The image, resources, password, Services and rollout
                  of the pods.
                properties:
                  ignoreAnnotations:
                    description: |-
                      Keys of this resource's annotations that are not copied to StatefulSets,
                      pods, volume claims and budgets.
                    items:
                      type: string
                    type: array
                  image:
                    description: |-
                      Image of the server. Any image works that holds redis-server or
                      valkey-server, or for Sentinels only redis-sentinel. It needs no shell.
                    type: string
                  imagePullPolicy:
                    description: 'Pull policy of the image: Always, IfNotPresent or
                      Never.'
                    type: string
                  imagePullSecrets:
                    description: Secrets for pulling the images of the pods.
                    items:
                      properties:
                        name:
                          default: ""
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    type: array
                  minReadySeconds:
                    description: Seconds that a pod must have been ready before a
                      rollout goes on to the next.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  persistentVolumeClaimRetentionPolicy:
                    description: |-
                      Whether Kubernetes deletes volume claims on scale-in or deletion.
                      storage.keepAfterDelete: true wins over whenDeleted: Delete.
                    properties:
                      whenDeleted:
                        type: string
                      whenScaled:
                        type: string
                    type: object
                  redisSecret:
                    description: |-
                      The password that clients must give; for Sentinels, that of the Sentinels
                      themselves. Absent or empty means no password.
                    properties:
                      generate:
                        description: |-
                          Creates the Secret with a random password if it does not exist. Its name defaults
                          to the resource's plus "-password". It outlives the resource, as volumes do.
                        type: boolean
                      key:
                        description: Key in the Secret. Defaults to "password".
                        type: string
                      name:
                        description: Name of the Secret.
                        type: string
                      rotationOverlap:
                        description: How long the old password stays valid after the
                          Secret changes. Defaults to "5m".
                        pattern: ^([0-9]{1,5}(ms|s|m|h)){1,4}$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .name
                      message: a key needs the name of its Secret; leave both out
                        for no password
                      reason: FieldValueRequired
                      rule: '!has(self.key) || size(self.key) == 0 || (has(self.name)
                        && size(self.name) > 0) || (has(self.generate) && self.generate)'
                  resources:
                    description: |-
                      Resources of the server container. With a memory limit and no maxmemory, a
                      new instance gets a maxmemory that leaves room for forks and buffers.
                    properties:
                      claims:
                        items:
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  service:
                    description: Type and annotations of the Services.
                    properties:
                      additional:
                        description: The "-additional" Service, the one that can be
                          reached from outside the cluster.
                        properties:
                          additionalAnnotations:
                            additionalProperties:
                              type: string
                            description: Annotations of this Service.
                            type: object
                          enabled:
                            default: true
                            description: Whether the "-additional" Service exists.
                            type: boolean
                          includeBusPort:
                            description: 'RedisCluster only: adds the bus port to
                              this Service.'
                            type: boolean
                          type:
                            default: ClusterIP
                            description: Type of the "-additional" Service when serviceType
                              is not set.
                            enum:
                            - ClusterIP
                            - NodePort
                            - LoadBalancer
                            type: string
                        type: object
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations of the "-additional" Service.
                        type: object
                      headless:
                        description: |-
                          The headless Service, which gives the pods their DNS names. It always
                          exists, whatever its type and enabled say.
                        properties:
                          additionalAnnotations:
                            additionalProperties:
                              type: string
                            description: Annotations of this Service.
                            type: object
                          enabled:
                            default: true
                            description: Whether the "-additional" Service exists.
                            type: boolean
                          includeBusPort:
                            description: 'RedisCluster only: adds the bus port to
                              this Service.'
                            type: boolean
                          type:
                            default: ClusterIP
                            description: Type of the "-additional" Service when serviceType
                              is not set.
                            enum:
                            - ClusterIP
                            - NodePort
                            - LoadBalancer
                            type: string
                        type: object
                      includeBusPort:
                        description: 'RedisCluster only: adds the bus port to the
                          "-leader" and "-follower" Services.'
                        type: boolean
                      serviceType:
                        description: |-
                          Type of the "-additional" Service. On a RedisCluster, NodePort also gives each
                          pod a Service of its own. With no password, NodePort and LoadBalancer also need
                          the annotation redis.opstreelabs.in/allow-unauthenticated-access: "true".
                        enum:
                        - ClusterIP
                        - NodePort
                        - LoadBalancer
                        type: string
                    type: object
                  updateStrategy:
                    description: |-
                      The operator restarts pods itself, replicas first. Type OnDelete, or a
                      rollingUpdate.partition, holds that rollout back as it would a StatefulSet's.
                    properties:
                      rollingUpdate:
                        properties:
                          maxUnavailable:
                            anyOf:
                            - type: integer
                            - type: string
                            maximum: 2147483647
                            minimum: -2147483648
                            x-kubernetes-int-or-string: true
                          partition:
                            format: int32
                            maximum: 2147483647
                            minimum: -2147483648
                            type: integer
                        type: object
                      type:
                        type: string
                    type: object
                required:
                - image
                type: object
              networkPolicy:
                description: A NetworkPolicy that keeps other pods off the instance's
                  internal ports.
                properties:
                  enabled:
                    description: |-
                      Creates it. The instance's pods, its Sentinels and the operator may then use
                      every port, and the pods of backups and restores those of the server and its agent.
                      Nobody else may use the internal ones.
                    type: boolean
                  from:
                    description: |-
                      Who else may use the ports of the server, the exporter and the sidecars.
                      If it is empty, everyone may.
                    items:
                      properties:
                        ipBlock:
                          properties:
                            cidr:
                              type: string
                            except:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        podSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    type: array
                type: object
              persistenceEnabled:
                description: |-
                  Gives each pod a data volume, made from storage.volumeClaimTemplate. A new
                  instance is refused if it has this and no storage, or a template and not this.
                type: boolean
              podManagementPolicy:
                description: |-
                  Accepted for compatibility. Pods always start in parallel, and the operator
                  orders their restarts itself.
                enum:
                - OrderedReady
                - Parallel
                type: string
              podSecurityContext:
                description: |-
                  Security context of the pods. If absent, new pods meet the restricted Pod
                  Security profile and run as UID 1000, or as the platform assigns.
                properties:
                  appArmorProfile:
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                    type: object
                  fsGroup:
                    format: int64
                    type: integer
                  fsGroupChangePolicy:
                    type: string
                  runAsGroup:
                    format: int64
                    type: integer
                  runAsNonRoot:
                    type: boolean
                  runAsUser:
                    format: int64
                    type: integer
                  seLinuxChangePolicy:
                    type: string
                  seLinuxOptions:
                    properties:
                      level:
                        type: string
                      role:
                        type: string
                      type:
                        type: string
                      user:
                        type: string
                    type: object
                  seccompProfile:
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                    type: object
                  supplementalGroups:
                    items:
                      format: int64
                      type: integer
                    type: array
                    x-kubernetes-list-type: atomic
                  supplementalGroupsPolicy:
                    type: string
                  sysctls:
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                      required:
                      - name
                      - value
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  windowsOptions:
                    properties:
                      gmsaCredentialSpec:
                        type: string
                      gmsaCredentialSpecName:
                        type: string
                      hostProcess:
                        type: boolean
                      runAsUserName:
                        type: string
                    type: object
                type: object
              port:
                default: 6379
                description: Client port. The cluster bus uses this port plus 10000.
                format: int32
                maximum: 55535
                minimum: 1
                type: integer
              priorityClassName:
                description: Priority class of the pods.
                type: string
              redisConfig:
                description: Settings of the Redis server.
                properties:
                  additionalRedisConfig:
                    description: |-
                      Name of a ConfigMap, not config text. Its key "redis-additional.conf"
                      overrides the generated settings.
                    type: string
                  dynamicConfig:
                    description: |-
                      Settings, each a parameter, a space and its value, such as
                      "maxmemory-policy allkeys-lru". They override additionalRedisConfig.
                    items:
                      maxLength: 4096
                      type: string
                      x-kubernetes-validations:
                      - message: must not hold control characters such as a line break
                          or tab
                        rule: '!self.matches(r''\p{Cc}'')'
                      - message: must be a parameter, a space and a value, such as
                          'maxmemory-policy allkeys-lru'
                        rule: self.matches('^ *[^ ]+ ')
                    maxItems: 256
                    type: array
                  maxMemoryPercentOfLimit:
                    description: Sets maxmemory to this percentage of the server container's
                      memory limit.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                type: object
              redisExporter:
                description: A Prometheus exporter beside each server.
                properties:
                  enabled:
                    description: Adds the container "redis-exporter" and the "-metrics"
                      Service.
                    type: boolean
                  env:
                    description: |-
                      Extra environment variables. They win over the generated ones, but REDIS_PASSWORD
                      does so only together with REDIS_USER.
                    items:
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          properties:
                            configMapKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  default: ""
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                            fieldRef:
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                              type: object
                              x-kubernetes-map-type: atomic
                            fileKeyRef:
                              properties:
                                key:
                                  type: string
                                optional:
                                  default: false
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                              type: object
                              x-kubernetes-map-type: atomic
                            resourceFieldRef:
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  type: string
                              required:
                              - resource
                              type: object
                              x-kubernetes-map-type: atomic
                            secretKeyRef:
                              properties:
                                key:
                                  type: string
                                name:
                                  default: ""
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: Image of the exporter.
                    type: string
                  imagePullPolicy:
                    description: 'Pull policy of the image: Always, IfNotPresent or
                      Never.'
                    type: string
                  podMonitor:
                    description: A PodMonitor, for the Prometheus operator to scrape
                      the exporters by.
                    properties:
                      enabled:
                        description: |-
                          Creates it, as soon as the cluster has that kind. Later edits to it are kept
                          until this block changes.
                        type: boolean
                      interval:
                        description: Time between scrapes, such as "30s". Defaults
                          to that of Prometheus.
                        pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+s)?$
                        type: string
                      labels:
                        additionalProperties:
                          type: string
                        description: Further labels, by which a Prometheus selects
                          it.
                        type: object
                    type: object
                  port:
                    default: 9121
                    description: Port that the exporter listens on.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  resources:
                    description: Resources of the exporter.
                    properties:
                      claims:
                        items:
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  securityContext:
                    description: Security context of the exporter.
                    properties:
                      allowPrivilegeEscalation:
                        type: boolean
                      appArmorProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      capabilities:
                        properties:
                          add:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          drop:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      privileged:
                        type: boolean
                      procMount:
                        type: string
                      readOnlyRootFilesystem:
                        type: boolean
                      runAsGroup:
                        format: int64
                        type: integer
                      runAsNonRoot:
                        type: boolean
                      runAsUser:
                        format: int64
                        type: integer
                      seLinuxOptions:
                        properties:
                          level:
                            type: string
                          role:
                            type: string
                          type:
                            type: string
                          user:
                            type: string
                        type: object
                      seccompProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      windowsOptions:
                        properties:
                          gmsaCredentialSpec:
                            type: string
                          gmsaCredentialSpecName:
                            type: string
                          hostProcess:
                            type: boolean
                          runAsUserName:
                            type: string
                        type: object
                    type: object
                required:
                - image
                type: object
              redisFollower:
                description: |-
                  The pods of the "-follower" StatefulSet. They start as replicas; after a
                  failover some are primaries.
                properties:
                  affinity:
                    description: Affinity of the pods. If absent, they prefer different
                      nodes and zones.
                    properties:
                      nodeAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                preference:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                weight:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            properties:
                              nodeSelectorTerms:
                                items:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - nodeSelectorTerms
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                      podAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                matchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                mismatchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                namespaceSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                namespaces:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      podAntiAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                matchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                mismatchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                namespaceSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                namespaces:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                    type: object
                  livenessProbe:
                    description: |-
                      Liveness probe of the server. With no handler it keeps its timings and uses
                      the built-in check, for which a server that is loading data is alive.
                    properties:
                      exec:
                        properties:
                          command:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      failureThreshold:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      grpc:
                        properties:
                          mode:
                            type: string
                          port:
                            format: int32
                            maximum: 2147483647
                            minimum: -2147483648
                            type: integer
                          service:
                            default: ""
                            type: string
                        required:
                        - port
                        type: object
                      httpGet:
                        properties:
                          host:
                            type: string
                          httpHeaders:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          path:
                            type: string
                          port:
                            anyOf:
                            - type: integer
                            - type: string
                            maximum: 2147483647
                            minimum: -2147483648
                            x-kubernetes-int-or-string: true
                          protocol:
                            type: string
                          scheme:
                            type: string
                        required:
                        - port
                        type: object
                      initialDelaySeconds:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      periodSeconds:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      successThreshold:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      tcpSocket:
                        properties:
                          host:
                            type: string
                          port:
                            anyOf:
                            - type: integer
                            - type: string
                            maximum: 2147483647
                            minimum: -2147483648
                            x-kubernetes-int-or-string: true
                        required:
                        - port
                        type: object
                      terminationGracePeriodSeconds:
                        format: int64
                        type: integer
                      timeoutSeconds:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Labels that a node must have to run the pods.
                    type: object
                  pdb:
                    description: |-
                      PodDisruptionBudget of these pods. Enabling it replaces the default, which is one for
                      each shard unless another PodDisruptionBudget selects the pods.
                    properties:
                      enabled:
                        description: Creates a budget with the limits given here.
                        type: boolean
                      maxUnavailable:
                        description: Pods that may be away at once. It wins over minAvailable.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      minAvailable:
                        description: Pods that must stay. With neither limit set,
                          a majority must.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                    type: object
                  readinessProbe:
                    description: |-
                      Readiness probe of the server. With no handler it keeps its timings and uses
                      the built-in check: the server has a role and, as a replica, a finished sync.
                    properties:
                      exec:
                        properties:
                          command:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      failureThreshold:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      grpc:
                        properties:
                          mode:
                            type: string
                          port:
                            format: int32
                            maximum: 2147483647
                            minimum: -2147483648
                            type: integer
                          service:
                            default: ""
                            type: string
                        required:
                        - port
                        type: object
                      httpGet:
                        properties:
                          host:
                            type: string
                          httpHeaders:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          path:
                            type: string
                          port:
                            anyOf:
                            - type: integer
                            - type: string
                            maximum: 2147483647
                            minimum: -2147483648
                            x-kubernetes-int-or-string: true
                          protocol:
                            type: string
                          scheme:
                            type: string
                        required:
                        - port
                        type: object
                      initialDelaySeconds:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      periodSeconds:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      successThreshold:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      tcpSocket:
                        properties:
                          host:
                            type: string
                          port:
                            anyOf:
                            - type: integer
                            - type: string
                            maximum: 2147483647
                            minimum: -2147483648
                            x-kubernetes-int-or-string: true
                        required:
                        - port
                        type: object
                      terminationGracePeriodSeconds:
                        format: int64
                        type: integer
                      timeoutSeconds:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                    type: object
                  redisConfig:
                    description: Settings of these servers. They override those of
                      spec.redisConfig.
                    properties:
                      additionalRedisConfig:
                        description: |-
                          Name of a ConfigMap, not config text. Its key "redis-additional.conf"
                          overrides the generated settings.
                        type: string
                      dynamicConfig:
                        description: |-
                          Settings, each a parameter, a space and its value, such as
                          "maxmemory-policy allkeys-lru". They override additionalRedisConfig.
                        items:
                          maxLength: 4096
                          type: string
                          x-kubernetes-validations:
                          - message: must not hold control characters such as a line
                              break or tab
                            rule: '!self.matches(r''\p{Cc}'')'
                          - message: must be a parameter, a space and a value, such
                              as 'maxmemory-policy allkeys-lru'
                            rule: self.matches('^ *[^ ]+ ')
                        maxItems: 256
                        type: array
                      maxMemoryPercentOfLimit:
                        description: Sets maxmemory to this percentage of the server
                          container's memory limit.
                        format: int32
                        maximum: 100
                        minimum: 1
                        type: integer
                    type: object
                  replicas:
                    description: |-
                      Overrides clusterSize. For leaders it is the number of shards, 1 to 100. For
                      followers it is the total over all shards, and may be 0.
                    format: int32
                    maximum: 500
                    minimum: 0
                    type: integer
                  resources:
                    description: Replaces kubernetesConfig.resources as a whole for
                      these pods.
                    properties:
                      claims:
                        items:
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  securityContext:
                    description: |-
                      Security context of the server container. If absent, new pods meet the
                      restricted Pod Security profile.
                    properties:
                      allowPrivilegeEscalation:
                        type: boolean
                      appArmorProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      capabilities:
                        properties:
                          add:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          drop:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      privileged:
                        type: boolean
                      procMount:
                        type: string
                      readOnlyRootFilesystem:
                        type: boolean
                      runAsGroup:
                        format: int64
                        type: integer
                      runAsNonRoot:
                        type: boolean
                      runAsUser:
                        format: int64
                        type: integer
                      seLinuxOptions:
                        properties:
                          level:
                            type: string
                          role:
                            type: string
                          type:
                            type: string
                          user:
                            type: string
                        type: object
                      seccompProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      windowsOptions:
                        properties:
                          gmsaCredentialSpec:
                            type: string
                          gmsaCredentialSpecName:
                            type: string
                          hostProcess:
                            type: boolean
                          runAsUserName:
                            type: string
                        type: object
                    type: object
                  terminationGracePeriodSeconds:
                    description: |-
                      Seconds that a pod gets to stop. A primary spends up to half of them
                      handing its role to a replica.
                    format: int64
                    minimum: 0
                    type: integer
                  tolerations:
                    description: Taints that the pods tolerate.
                    items:
                      properties:
                        effect:
                          type: string
                        key:
                          type: string
                        operator:
                          type: string
                        tolerationSeconds:
                          format: int64
                          type: integer
                        value:
                          type: string
                      type: object
                    type: array
                  topologySpreadConstraints:
                    description: How the pods spread over nodes, zones or other domains.
                    items:
                      properties:
                        labelSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        matchLabelKeys:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        maxSkew:
                          format: int32
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                        minDomains:
                          format: int32
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                        nodeAffinityPolicy:
                          type: string
                        nodeTaintsPolicy:
                          type: string
                        topologyKey:
                          type: string
                        whenUnsatisfiable:
                          type: string
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                      type: object
                    type: array
                type: object
              redisLeader:
                description: |-
                  The pods of the "-leader" StatefulSet, one per shard. They start as
                  primaries; after a failover some are replicas.
                properties:
                  affinity:
                    description: Affinity of the pods. If absent, they prefer different
                      nodes and zones.
                    properties:
                      nodeAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                preference:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                weight:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            properties:
                              nodeSelectorTerms:
                                items:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - nodeSelectorTerms
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                      podAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                matchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                mismatchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                namespaceSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                namespaces:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      podAntiAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                matchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                mismatchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                namespaceSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                namespaces:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                    type: object
                  livenessProbe:
                    description: |-
                      Liveness probe of the server. With no handler it keeps its timings and uses
                      the built-in check, for which a server that is loading data is alive.
                    properties:
                      exec:
                        properties:
                          command:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      failureThreshold:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      grpc:
                        properties:
                          mode:
                            type: string
                          port:
                            format: int32
                            maximum: 2147483647
                            minimum: -2147483648
                            type: integer
                          service:
                            default: ""
                            type: string
                        required:
                        - port
                        type: object
                      httpGet:
                        properties:
                          host:
                            type: string
                          httpHeaders:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          path:
                            type: string
                          port:
                            anyOf:
                            - type: integer
                            - type: string
                            maximum: 2147483647
                            minimum: -2147483648
                            x-kubernetes-int-or-string: true
                          protocol:
                            type: string
                          scheme:
                            type: string
                        required:
                        - port
                        type: object
                      initialDelaySeconds:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      periodSeconds:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      successThreshold:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      tcpSocket:
                        properties:
                          host:
                            type: string
                          port:
                            anyOf:
                            - type: integer
                            - type: string
                            maximum: 2147483647
                            minimum: -2147483648
                            x-kubernetes-int-or-string: true
                        required:
                        - port
                        type: object
                      terminationGracePeriodSeconds:
                        format: int64
                        type: integer
                      timeoutSeconds:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Labels that a node must have to run the pods.
                    type: object
                  pdb:
                    description: |-
                      PodDisruptionBudget of these pods. Enabling it replaces the default, which is one for
                      each shard unless another PodDisruptionBudget selects the pods.
                    properties:
                      enabled:
                        description: Creates a budget with the limits given here.
                        type: boolean
                      maxUnavailable:
                        description: Pods that may be away at once. It wins over minAvailable.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                      minAvailable:
                        description: Pods that must stay. With neither limit set,
                          a majority must.
                        format: int32
                        maximum: 2147483647
                        minimum: 0
                        type: integer
                    type: object
                  readinessProbe:
                    description: |-
                      Readiness probe of the server. With no handler it keeps its timings and uses
                      the built-in check: the server has a role and, as a replica, a finished sync.
                    properties:
                      exec:
                        properties:
                          command:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      failureThreshold:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      grpc:
                        properties:
                          mode:
                            type: string
                          port:
                            format: int32
                            maximum: 2147483647
                            minimum: -2147483648
                            type: integer
                          service:
                            default: ""
                            type: string
                        required:
                        - port
                        type: object
                      httpGet:
                        properties:
                          host:
                            type: string
                          httpHeaders:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          path:
                            type: string
                          port:
                            anyOf:
                            - type: integer
                            - type: string
                            maximum: 2147483647
                            minimum: -2147483648
                            x-kubernetes-int-or-string: true
                          protocol:
                            type: string
                          scheme:
                            type: string
                        required:
                        - port
                        type: object
                      initialDelaySeconds:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      periodSeconds:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      successThreshold:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      tcpSocket:
                        properties:
                          host:
                            type: string
                          port:
                            anyOf:
                            - type: integer
                            - type: string
                            maximum: 2147483647
                            minimum: -2147483648
                            x-kubernetes-int-or-string: true
                        required:
                        - port
                        type: object
                      terminationGracePeriodSeconds:
                        format: int64
                        type: integer
                      timeoutSeconds:
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                    type: object
                  redisConfig:
                    description: Settings of these servers. They override those of
                      spec.redisConfig.
                    properties:
                      additionalRedisConfig:
                        description: |-
                          Name of a ConfigMap, not config text. Its key "redis-additional.conf"
                          overrides the generated settings.
                        type: string
                      dynamicConfig:
                        description: |-
                          Settings, each a parameter, a space and its value, such as
                          "maxmemory-policy allkeys-lru". They override additionalRedisConfig.
                        items:
                          maxLength: 4096
                          type: string
                          x-kubernetes-validations:
                          - message: must not hold control characters such as a line
                              break or tab
                            rule: '!self.matches(r''\p{Cc}'')'
                          - message: must be a parameter, a space and a value, such
                              as 'maxmemory-policy allkeys-lru'
                            rule: self.matches('^ *[^ ]+ ')
                        maxItems: 256
                        type: array
                      maxMemoryPercentOfLimit:
                        description: Sets maxmemory to this percentage of the server
                          container's memory limit.
                        format: int32
                        maximum: 100
                        minimum: 1
                        type: integer
                    type: object
                  replicas:
                    description: |-
                      Overrides clusterSize. For leaders it is the number of shards, 1 to 100. For
                      followers it is the total over all shards, and may be 0.
                    format: int32
                    maximum: 500
                    minimum: 0
                    type: integer
                  resources:
                    description: Replaces kubernetesConfig.resources as a whole for
                      these pods.
                    properties:
                      claims:
                        items:
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  securityContext:
                    description: |-
                      Security context of the server container. If absent, new pods meet the
                      restricted Pod Security profile.
                    properties:
                      allowPrivilegeEscalation:
                        type: boolean
                      appArmorProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      capabilities:
                        properties:
                          add:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          drop:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      privileged:
                        type: boolean
                      procMount:
                        type: string
                      readOnlyRootFilesystem:
                        type: boolean
                      runAsGroup:
                        format: int64
                        type: integer
                      runAsNonRoot:
                        type: boolean
                      runAsUser:
                        format: int64
                        type: integer
                      seLinuxOptions:
                        properties:
                          level:
                            type: string
                          role:
                            type: string
                          type:
                            type: string
                          user:
                            type: string
                        type: object
                      seccompProfile:
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                        type: object
                      windowsOptions:
                        properties:
                          gmsaCredentialSpec:
                            type: string
                          gmsaCredentialSpecName:
                            type: string
                          hostProcess:
                            type: boolean
                          runAsUserName:
                            type: string
                        type: object
                    type: object
                  terminationGracePeriodSeconds:
                    description: |-
                      Seconds that a pod gets to stop. A primary spends up to half of them
                      handing its role to a replica.
                    format: int64
                    minimum: 0
                    type: integer
                  tolerations:
                    description: Taints that the pods tolerate.
                    items:
                      properties:
                        effect:
                          type: string
                        key:
                          type: string
                        operator:
                          type: string
                        tolerationSeconds:
                          format: int64
                          type: integer
                        value:
                          type: string
                      type: object
                    type: array
                  topologySpreadConstraints:
                    description: How the pods spread over nodes, zones or other domains.
                    items:
                      properties:
                        labelSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        matchLabelKeys:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        maxSkew:
                          format: int32
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                        minDomains:
                          format: int32
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                        nodeAffinityPolicy:
                          type: string
                        nodeTaintsPolicy:
                          type: string
                        topologyKey:
                          type: string
                        whenUnsatisfiable:
                          type: string
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                      type: object
                    type: array
                type: object
              resources:
                description: Resources of the server containers where neither the
                  role nor kubernetesConfig sets any.
                properties:
                  claims:
                    items:
                      properties:
                        name:
                          type: string
                        request:
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                      x-kubernetes-int-or-string: true
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                      x-kubernetes-int-or-string: true
                    type: object
                type: object
              restoreFrom:
                description: |-
                  A backup to start from. It is read once, when the instance is new, and never
                  replaces data that a volume already holds.
                properties:
                  backupName:
                    description: A RedisBackup in this namespace.
                    type: string
                  beforeLastFlush:
                    description: Restores the moment just before the last FLUSHALL
                      or FLUSHDB in the archive.
                    type: boolean
                  s3:
                    description: |-
                      The folder of a backup, for when its RedisBackup is gone. A folder above it will
                      do if it holds only that one. With time or beforeLastFlush, the folder of an
                      archive: PREFIX/NAMESPACE/_archive/SCHEDULE.
                    properties:
                      addressingStyle:
                        description: |-
                          Path puts the bucket into the URL's path, and VirtualHost before the endpoint's host
                          name. The default is VirtualHost for AWS, Google and Alibaba, and otherwise Path.
                        enum:
                        - Path
                        - VirtualHost
                        type: string
                      bucket:
                        description: An existing bucket.
                        minLength: 1
                        type: string
                      credentialsSecret:
                        description: |-
                          Name of a Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY,
                          AWS_SESSION_TOKEN if those are temporary, and ca.crt if the store has a private CA.
                          Without it, the pod's cloud identity is used, but only for AWS S3 over HTTPS unless
                          usePodIdentity is set.
                        type: string
                      endpoint:
                        description: |-
                          URL of the store, such as "http://seaweedfs.storage:8333". Without a scheme it is
                          reached by HTTPS. Defaults to AWS.
                        type: string
                      kmsKeyID:
                        description: The ID or ARN of the key for aws:kms. Defaults
                          to the store's own.
                        type: string
                      prefix:
                        description: The folder within the bucket.
                        type: string
                      proxy:
                        description: URL of an HTTP proxy through which to reach the
                          store, such as "http://proxy.egress:3128".
                        type: string
                      region:
                        description: Region of the bucket. If empty, the store is
                          asked.
                        type: string
                      serverSideEncryption:
                        description: |-
                          Asks the store to encrypt a backup: AES256 with its own keys, or aws:kms. If empty,
                          the bucket's default applies. A restore needs neither.
                        enum:
                        - AES256
                        - aws:kms
                        type: string
                      usePodIdentity:
                        description: |-
                          Sends the pod's cloud identity to an endpoint that is not AWS S3, such as a proxy.
                          credentialsSecret takes precedence.
                        type: boolean
                    required:
                    - bucket
                    type: object
                  scheduleName:
                    description: A continuous RedisBackupSchedule in this namespace.
                      It needs time or beforeLastFlush.
                    type: string
                  time:
                    description: |-
                      The moment to restore from an archive, in RFC 3339 with a zone, such as
                      "2027-03-01T14:05:00Z" or "2027-03-01T15:05:00.250+01:00".
                    maxLength: 64
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set one of backupName, scheduleName and s3
                  rule: '[has(self.backupName) && size(self.backupName) > 0, has(self.scheduleName)
                    && size(self.scheduleName) > 0, has(self.s3)].exists_one(isSet,
                    isSet)'
              serviceAccountName:
                description: An existing service account for the pods. They need no
                  rights in the Kubernetes API.
                type: string
              sidecars:
                description: Extra containers in each pod.
                items:
                  properties:
                    command:
                      description: Replaces the entrypoint of the image.
                      items:
                        type: string
                      type: array
                    env:
                      description: Environment variables of the container. It gets
                        none of the server's.
                      items:
                        properties:
                          name:
                            type: string
                          value:
                            type: string
                          valueFrom:
                            properties:
                              configMapKeyRef:
                                properties:
                                  key:
                                    type: string
                                  name:
                                    default: ""
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              fieldRef:
                                properties:
                                  apiVersion:
                                    type: string
                                  fieldPath:
                                    type: string
                                required:
                                - fieldPath
                                type: object
                                x-kubernetes-map-type: atomic
                              fileKeyRef:
                                properties:
                                  key:
                                    type: string
                                  optional:
                                    default: false
                                    type: boolean
                                  path:
                                    type: string
                                  volumeName:
                                    type: string
                                required:
                                - key
                                - path
                                - volumeName
                                type: object
                                x-kubernetes-map-type: atomic
                              resourceFieldRef:
                                properties:
                                  containerName:
                                    type: string
                                  divisor:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                    x-kubernetes-int-or-string: true
                                  resource:
                                    type: string
                                required:
                                - resource
                                type: object
                                x-kubernetes-map-type: atomic
                              secretKeyRef:
                                properties:
                                  key:
                                    type: string
                                  name:
                                    default: ""
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                        required:
                        - name
                        type: object
                      type: array
                    image:
                      description: Image of the container.
                      type: string
                    imagePullPolicy:
                      description: 'Pull policy of the image: Always, IfNotPresent
                        or Never.'
                      type: string
                    mountPath:
                      description: Mounts of the container. They may name extra volumes
                        and generated ones.
                      items:
                        properties:
                          bindMountOptions:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: set
                          mountPath:
                            type: string
                          mountPropagation:
                            type: string
                          name:
                            type: string
                          readOnly:
                            type: boolean
                          recursiveReadOnly:
                            type: string
                          subPath:
                            type: string
                          subPathExpr:
                            type: string
                        required:
                        - mountPath
                        - name
                        type: object
                      type: array
                    name:
                      description: Name of the container. It must differ from those
                        that the operator generates.
                      type: string
                    ports:
                      description: Ports of the container.
                      items:
                        properties:
                          containerPort:
                            format: int32
                            maximum: 2147483647
                            minimum: -2147483648
                            type: integer
                          hostIP:
                            type: string
                          hostPort:
                            format: int32
                            maximum: 2147483647
                            minimum: -2147483648
                            type: integer
                          name:
                            type: string
                          protocol:
                            default: TCP
                            type: string
                        required:
                        - containerPort
                        type: object
                      type: array
                    resources:
                      description: Resources of the container.
                      properties:
                        claims:
                          items:
                            properties:
                              name:
                                type: string
                              request:
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        limits:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                            x-kubernetes-int-or-string: true
                          type: object
                        requests:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                            x-kubernetes-int-or-string: true
                          type: object
                      type: object
                    securityContext:
                      description: Security context of the container.
                      properties:
                        allowPrivilegeEscalation:
                          type: boolean
                        appArmorProfile:
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                          type: object
                        capabilities:
                          properties:
                            add:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            drop:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        privileged:
                          type: boolean
                        procMount:
                          type: string
                        readOnlyRootFilesystem:
                          type: boolean
                        runAsGroup:
                          format: int64
                          type: integer
                        runAsNonRoot:
                          type: boolean
                        runAsUser:
                          format: int64
                          type: integer
                        seLinuxOptions:
                          properties:
                            level:
                              type: string
                            role:
                              type: string
                            type:
                              type: string
                            user:
                              type: string
                          type: object
                        seccompProfile:
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                          type: object
                        windowsOptions:
                          properties:
                            gmsaCredentialSpec:
                              type: string
                            gmsaCredentialSpecName:
                              type: string
                            hostProcess:
                              type: boolean
                            runAsUserName:
                              type: string
                          type: object
                      type: object
                  required:
                  - image
                  - name
                  type: object
                type: array
              storage:
                description: Volumes of the pods. The data volume also needs persistenceEnabled.
                properties:
                  keepAfterDelete:
                    description: |-
                      Whether the PersistentVolumeClaims outlive this resource, so that applying it again
                      brings the data back. If unset they do, unless persistentVolumeClaimRetentionPolicy
                      has whenDeleted: Delete.
                    type: boolean
                  nodeConfVolume:
                    default: false
                    description: |-
                      Keeps nodes.conf, the node's identity, on a volume of its own at /node-conf.
                      Otherwise it lives beside the data.
                    type: boolean
                  nodeConfVolumeClaimTemplate:
                    description: Template of that volume. The size defaults to 1Gi
                      and the access mode to ReadWriteOnce.
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      metadata:
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            type: object
                          finalizers:
                            items:
                              type: string
                            type: array
                          labels:
                            additionalProperties:
                              type: string
                            type: object
                          name:
                            type: string
                          namespace:
                            type: string
                        type: object
                      spec:
                        properties:
                          accessModes:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          dataSource:
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                            x-kubernetes-map-type: atomic
                          dataSourceRef:
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          resources:
                            properties:
                              limits:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                type: object
                              requests:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                type: object
                            type: object
                          selector:
                            properties:
                              matchExpressions:
                                items:
                                  properties:
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    values:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  required:
                                  - key
                                  - operator
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              matchLabels:
                                additionalProperties:
                                  type: string
                                type: object
                            type: object
                            x-kubernetes-map-type: atomic
                          storageClassName:
                            type: string
                          volumeAttributesClassName:
                            type: string
                          volumeMode:
                            type: string
                          volumeName:
                            type: string
                        type: object
                      status:
                        properties:
                          accessModes:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          allocatedResourceStatuses:
                            additionalProperties:
                              type: string
                            type: object
                            x-kubernetes-map-type: granular
                          allocatedResources:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            type: object
                          capacity:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            type: object
                          conditions:
                            items:
                              properties:
                                lastProbeTime:
                                  format: date-time
                                  type: string
                                lastTransitionTime:
                                  format: date-time
                                  type: string
                                message:
                                  type: string
                                reason:
                                  type: string
                                status:
                                  type: string
                                type:
                                  type: string
                              required:
                              - status
                              - type
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - type
                            x-kubernetes-list-type: map
                          currentVolumeAttributesClassName:
                            type: string
                          healthStatus:
                            properties:
                              healthConditions:
                                items:
                                  properties:
                                    message:
                                      type: string
                                    reason:
                                      minLength: 1
                                      type: string
                                    status:
                                      enum:
                                      - DataLoss
                                      - Degraded
                                      - Inaccessible
                                      minLength: 1
                                      type: string
                                  required:
                                  - reason
                                  - status
                                  type: object
                                maxItems: 16
                                type: array
                                x-kubernetes-list-map-keys:
                                - status
                                - reason
                                x-kubernetes-list-type: map
                              lastTransitionTime:
                                format: date-time
                                type: string
                            type: object
                          modifyVolumeStatus:
                            properties:
                              status:
                                type: string
                              targetVolumeAttributesClassName:
                                type: string
                            required:
                            - status
                            type: object
                          phase:
                            type: string
                        type: object
                    type: object
                  volumeClaimTemplate:
                    description: |-
                      Template of each pod's data volume, mounted at /data. On a Redis or
                      RedisReplication, persistence is on when its spec sets accessModes,
                      resources.requests, storageClassName or volumeName. The size defaults to 1Gi
                      and the access mode to ReadWriteOnce. Labels and annotations reach the claims.
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      metadata:
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            type: object
                          finalizers:
                            items:
                              type: string
                            type: array
                          labels:
                            additionalProperties:
                              type: string
                            type: object
                          name:
                            type: string
                          namespace:
                            type: string
                        type: object
                      spec:
                        properties:
                          accessModes:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          dataSource:
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                            x-kubernetes-map-type: atomic
                          dataSourceRef:
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          resources:
                            properties:
                              limits:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                type: object
                              requests:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                type: object
                            type: object
                          selector:
                            properties:
                              matchExpressions:
                                items:
                                  properties:
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    values:
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  required:
                                  - key
                                  - operator
                                  type: object
                                type: array
                                x-kubernetes-list-type: atomic
                              matchLabels:
                                additionalProperties:
                                  type: string
                                type: object
                            type: object
                            x-kubernetes-map-type: atomic
                          storageClassName:
                            type: string
                          volumeAttributesClassName:
                            type: string
                          volumeMode:
                            type: string
                          volumeName:
                            type: string
                        type: object
                      status:
                        properties:
                          accessModes:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          allocatedResourceStatuses:
                            additionalProperties:
                              type: string
                            type: object
                            x-kubernetes-map-type: granular
                          allocatedResources:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            type: object
                          capacity:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            type: object
                          conditions:
                            items:
                              properties:
                                lastProbeTime:
                                  format: date-time
                                  type: string
                                lastTransitionTime:
                                  format: date-time
                                  type: string
                                message:
                                  type: string
                                reason:
                                  type: string
                                status:
                                  type: string
                                type:
                                  type: string
                              required:
                              - status
                              - type
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - type
                            x-kubernetes-list-type: map
                          currentVolumeAttributesClassName:
                            type: string
                          healthStatus:
                            properties:
                              healthConditions:
                                items:
                                  properties:
                                    message:
                                      type: string
                                    reason:
                                      minLength: 1
                                      type: string
                                    status:
                                      enum:
                                      - DataLoss
                                      - Degraded
                                      - Inaccessible
                                      minLength: 1
                                      type: string
                                  required:
                                  - reason
                                  - status
                                  type: object
                                maxItems: 16
                                type: array
                                x-kubernetes-list-map-keys:
                                - status
                                - reason
                                x-kubernetes-list-type: map
                              lastTransitionTime:
                                format: date-time
                                type: string
                            type: object
                          modifyVolumeStatus:
                            properties:
                              status:
                                type: string
                              targetVolumeAttributesClassName:
                                type: string
                            required:
                            - status
                            type: object
                          phase:
                            type: string
                        type: object
                    type: object
                  volumeMount:
                    description: Extra volumes and their mounts.
                    properties:
                      mountPath:
                        description: |-
                          Extra mounts of the server, the exporter and the init container. With no
                          data volume claim, a mount at /data holds the data.
                        items:
                          properties:
                            bindMountOptions:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: set
                            mountPath:
                              type: string
                            mountPropagation:
                              type: string
                            name:
                              type: string
                            readOnly:
                              type: boolean
                            recursiveReadOnly:
                              type: string
                            subPath:
                              type: string
                            subPathExpr:
                              type: string
                          required:
                          - mountPath
                          - name
                          type: object
                        type: array
                      volume:
                        description: Extra volumes. Their names must differ from those
                          that the operator generates.
                        items:
                          properties:
                            awsElasticBlockStore:
                              properties:
                                fsType:
                                  type: string
                                partition:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                                readOnly:
                                  type: boolean
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            azureDisk:
                              properties:
                                cachingMode:
                                  type: string
                                diskName:
                                  type: string
                                diskURI:
                                  type: string
                                fsType:
                                  default: ext4
                                  type: string
                                kind:
                                  type: string
                                readOnly:
                                  default: false
                                  type: boolean
                              required:
                              - diskName
                              - diskURI
                              type: object
                            azureFile:
                              properties:
                                readOnly:
                                  type: boolean
                                secretName:
                                  type: string
                                shareName:
                                  type: string
                              required:
                              - secretName
                              - shareName
                              type: object
                            cephfs:
                              properties:
                                monitors:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretFile:
                                  type: string
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                user:
                                  type: string
                              required:
                              - monitors
                              type: object
                            cinder:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            configMap:
                              properties:
                                defaultMode:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      mode:
                                        format: int32
                                        maximum: 2147483647
                                        minimum: -2147483648
                                        type: integer
                                      path:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                name:
                                  default: ""
                                  type: string
                                optional:
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                            csi:
                              properties:
                                driver:
                                  type: string
                                fsType:
                                  type: string
                                nodePublishSecretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                readOnly:
                                  type: boolean
                                volumeAttributes:
                                  additionalProperties:
                                    type: string
                                  type: object
                              required:
                              - driver
                              type: object
                            downwardAPI:
                              properties:
                                defaultMode:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            type: string
                                          fieldPath:
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      mode:
                                        format: int32
                                        maximum: 2147483647
                                        minimum: -2147483648
                                        type: integer
                                      path:
                                        type: string
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            type: string
                                          divisor:
                                            anyOf:
                                            - type: integer
                                            - type: string
                                            pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                            x-kubernetes-int-or-string: true
                                          resource:
                                            type: string
                                        required:
                                        - resource
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            emptyDir:
                              properties:
                                medium:
                                  type: string
                                mode:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                                sizeLimit:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                              type: object
                            ephemeral:
                              properties:
                                volumeClaimTemplate:
                                  properties:
                                    metadata:
                                      properties:
                                        annotations:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        finalizers:
                                          items:
                                            type: string
                                          type: array
                                        labels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                        name:
                                          type: string
                                        namespace:
                                          type: string
                                      type: object
                                    spec:
                                      properties:
                                        accessModes:
                                          items:
                                            type: string
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        dataSource:
                                          properties:
                                            apiGroup:
                                              type: string
                                            kind:
                                              type: string
                                            name:
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        dataSourceRef:
                                          properties:
                                            apiGroup:
                                              type: string
                                            kind:
                                              type: string
                                            name:
                                              type: string
                                            namespace:
                                              type: string
                                          required:
                                          - kind
                                          - name
                                          type: object
                                        resources:
                                          properties:
                                            limits:
                                              additionalProperties:
                                                anyOf:
                                                - type: integer
                                                - type: string
                                                pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                                x-kubernetes-int-or-string: true
                                              type: object
                                            requests:
                                              additionalProperties:
                                                anyOf:
                                                - type: integer
                                                - type: string
                                                pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                                x-kubernetes-int-or-string: true
                                              type: object
                                          type: object
                                        selector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                    x-kubernetes-list-type: atomic
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        storageClassName:
                                          type: string
                                        volumeAttributesClassName:
                                          type: string
                                        volumeMode:
                                          type: string
                                        volumeName:
                                          type: string
                                      type: object
                                  required:
                                  - spec
                                  type: object
                              type: object
                            fc:
                              properties:
                                fsType:
                                  type: string
                                lun:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                                readOnly:
                                  type: boolean
                                targetWWNs:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                wwids:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            flexVolume:
                              properties:
                                driver:
                                  type: string
                                fsType:
                                  type: string
                                options:
                                  additionalProperties:
                                    type: string
                                  type: object
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                              required:
                              - driver
                              type: object
                            flocker:
                              properties:
                                datasetName:
                                  type: string
                                datasetUUID:
                                  type: string
                              type: object
                            gcePersistentDisk:
                              properties:
                                fsType:
                                  type: string
                                partition:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                                pdName:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - pdName
                              type: object
                            gitRepo:
                              properties:
                                directory:
                                  type: string
                                repository:
                                  type: string
                                revision:
                                  type: string
                              required:
                              - repository
                              type: object
                            glusterfs:
                              properties:
                                endpoints:
                                  type: string
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - endpoints
                              - path
                              type: object
                            hostPath:
                              properties:
                                path:
                                  type: string
                                type:
                                  type: string
                              required:
                              - path
                              type: object
                            image:
                              properties:
                                pullPolicy:
                                  type: string
                                reference:
                                  type: string
                              type: object
                            iscsi:
                              properties:
                                chapAuthDiscovery:
                                  type: boolean
                                chapAuthSession:
                                  type: boolean
                                fsType:
                                  type: string
                                initiatorName:
                                  type: string
                                iqn:
                                  type: string
                                iscsiInterface:
                                  default: default
                                  type: string
                                lun:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                                portals:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                targetPortal:
                                  type: string
                              required:
                              - iqn
                              - lun
                              - targetPortal
                              type: object
                            name:
                              type: string
                            nfs:
                              properties:
                                path:
                                  type: string
                                readOnly:
                                  type: boolean
                                server:
                                  type: string
                              required:
                              - path
                              - server
                              type: object
                            persistentVolumeClaim:
                              properties:
                                claimName:
                                  type: string
                                readOnly:
                                  type: boolean
                              required:
                              - claimName
                              type: object
                            photonPersistentDisk:
                              properties:
                                fsType:
                                  type: string
                                pdID:
                                  type: string
                              required:
                              - pdID
                              type: object
                            portworxVolume:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                volumeID:
                                  type: string
                              required:
                              - volumeID
                              type: object
                            projected:
                              properties:
                                defaultMode:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                sources:
                                  items:
                                    properties:
                                      clusterTrustBundle:
                                        properties:
                                          labelSelector:
                                            properties:
                                              matchExpressions:
                                                items:
                                                  properties:
                                                    key:
                                                      type: string
                                                    operator:
                                                      type: string
                                                    values:
                                                      items:
                                                        type: string
                                                      type: array
                                                      x-kubernetes-list-type: atomic
                                                  required:
                                                  - key
                                                  - operator
                                                  type: object
                                                type: array
                                                x-kubernetes-list-type: atomic
                                              matchLabels:
                                                additionalProperties:
                                                  type: string
                                                type: object
                                            type: object
                                            x-kubernetes-map-type: atomic
                                          name:
                                            type: string
                                          optional:
                                            type: boolean
                                          path:
                                            type: string
                                          signerName:
                                            type: string
                                          user:
                                            format: int64
                                            type: integer
                                        required:
                                        - path
                                        type: object
                                      configMap:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                mode:
                                                  format: int32
                                                  maximum: 2147483647
                                                  minimum: -2147483648
                                                  type: integer
                                                path:
                                                  type: string
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      downwardAPI:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                fieldRef:
                                                  properties:
                                                    apiVersion:
                                                      type: string
                                                    fieldPath:
                                                      type: string
                                                  required:
                                                  - fieldPath
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                mode:
                                                  format: int32
                                                  maximum: 2147483647
                                                  minimum: -2147483648
                                                  type: integer
                                                path:
                                                  type: string
                                                resourceFieldRef:
                                                  properties:
                                                    containerName:
                                                      type: string
                                                    divisor:
                                                      anyOf:
                                                      - type: integer
                                                      - type: string
                                                      pattern: ^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                                      x-kubernetes-int-or-string: true
                                                    resource:
                                                      type: string
                                                  required:
                                                  - resource
                                                  type: object
                                                  x-kubernetes-map-type: atomic
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        type: object
                                      podCertificate:
                                        properties:
                                          certificateChainPath:
                                            type: string
                                          credentialBundlePath:
                                            type: string
                                          keyPath:
                                            type: string
                                          keyType:
                                            type: string
                                          maxExpirationSeconds:
                                            format: int32
                                            maximum: 2147483647
                                            minimum: -2147483648
                                            type: integer
                                          signerName:
                                            type: string
                                          user:
                                            format: int64
                                            type: integer
                                          userAnnotations:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        required:
                                        - keyType
                                        - signerName
                                        type: object
                                      secret:
                                        properties:
                                          items:
                                            items:
                                              properties:
                                                key:
                                                  type: string
                                                mode:
                                                  format: int32
                                                  maximum: 2147483647
                                                  minimum: -2147483648
                                                  type: integer
                                                path:
                                                  type: string
                                                user:
                                                  format: int64
                                                  type: integer
                                              required:
                                              - key
                                              - path
                                              type: object
                                            type: array
                                            x-kubernetes-list-type: atomic
                                          name:
                                            default: ""
                                            type: string
                                          optional:
                                            type: boolean
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      serviceAccountToken:
                                        properties:
                                          audience:
                                            type: string
                                          expirationSeconds:
                                            format: int64
                                            type: integer
                                          path:
                                            type: string
                                          user:
                                            format: int64
                                            type: integer
                                        required:
                                        - path
                                        type: object
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            quobyte:
                              properties:
                                group:
                                  type: string
                                readOnly:
                                  type: boolean
                                registry:
                                  type: string
                                tenant:
                                  type: string
                                user:
                                  type: string
                                volume:
                                  type: string
                              required:
                              - registry
                              - volume
                              type: object
                            rbd:
                              properties:
                                fsType:
                                  type: string
                                image:
                                  type: string
                                keyring:
                                  default: /etc/ceph/keyring
                                  type: string
                                monitors:
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                pool:
                                  default: rbd
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                user:
                                  default: admin
                                  type: string
                              required:
                              - image
                              - monitors
                              type: object
                            scaleIO:
                              properties:
                                fsType:
                                  default: xfs
                                  type: string
                                gateway:
                                  type: string
                                protectionDomain:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                sslEnabled:
                                  type: boolean
                                storageMode:
                                  default: ThinProvisioned
                                  type: string
                                storagePool:
                                  type: string
                                system:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - gateway
                              - secretRef
                              - system
                              type: object
                            secret:
                              properties:
                                defaultMode:
                                  format: int32
                                  maximum: 2147483647
                                  minimum: -2147483648
                                  type: integer
                                defaultUser:
                                  format: int64
                                  type: integer
                                items:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      mode:
                                        format: int32
                                        maximum: 2147483647
                                        minimum: -2147483648
                                        type: integer
                                      path:
                                        type: string
                                      user:
                                        format: int64
                                        type: integer
                                    required:
                                    - key
                                    - path
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                optional:
                                  type: boolean
                                secretName:
                                  type: string
                              type: object
                            storageos:
                              properties:
                                fsType:
                                  type: string
                                readOnly:
                                  type: boolean
                                secretRef:
                                  properties:
                                    name:
                                      default: ""
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                volumeName:
                                  type: string
                                volumeNamespace:
                                  type: string
                              type: object
                            vsphereVolume:
                              properties:
                                fsType:
                                  type: string
                                storagePolicyID:
                                  type: string
                                storagePolicyName:
                                  type: string
                                volumePath:
                                  type: string
                              required:
                              - volumePath
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                    type: object
                type: object
            required:
            - clusterSize
            - kubernetesConfig
            type: object
            x-kubernetes-validations:
            - fieldPath: .clusterSize
              message: 0 hibernates the instance, which would lose data that has no
                volume
              rule: self.clusterSize > 0 || has(self.storage)
          status:
            default: {}
            description: The state that the operator last saw.
            properties:
              TLS:
                description: How far the instance is between no TLS and only TLS.
                properties:
                  inUse:
                    description: The last spec.TLS that was applied, which serves
                      until TLS is off.
                    properties:
                      allowPlaintext:
                        description: Lets clients with no TLS in too, on the same
                          port, for as long as it is set.
                        type: boolean
                      ca:
                        description: Key of the CA certificate in the Secret. If empty,
                          "ca.crt" is used where the Secret has it.
                        type: string
                      cert:
                        description: Key of the certificate in the Secret. Defaults
                          to "tls.crt".
                        type: string
                      generate:
                        description: |-
                          Has the operator issue and renew a CA and a certificate, in place of secret.
                          A RedisSentinel shares those of its RedisReplication.
                        type: boolean
                      key:
                        description: Key of the private key in the Secret. Defaults
                          to "tls.key".
                        type: string
                      secret:
                        description: The Secret with the certificate, mounted at /tls.
                        properties:
                          defaultMode:
                            format: int32
                            type: integer
                          defaultUser:
                            format: int64
                            type: integer
                          items:
                            items:
                              properties:
                                key:
                                  type: string
                                mode:
                                  format: int32
                                  type: integer
                                path:
                                  type: string
                                user:
                                  format: int64
                                  type: integer
                              required:
                              - key
                              - path
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          optional:
                            type: boolean
                          secretName:
                            type: string
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .secret
                      message: 'name the Secret with the certificate, set generate:
                        true, or leave TLS out'
                      reason: FieldValueRequired
                      rule: has(self.secret) || (has(self.generate) && self.generate)
                  overlapEnds:
                    description: 'In the stage Preferred: until when, at least, both
                      kinds of client work.'
                    format: date-time
                    type: string
                  stage:
                    description: |-
                      Disabled, Allowed, Preferred or Required. In the middle two, the server port
                      takes clients with and without TLS.
                    type: string
                required:
                - stage
                type: object
              adoption:
                description: Present if the instance was taken over from the Opstree
                  operator.
                properties:
                  generation:
                    description: The generation at adoption. A later one starts the
                      rollout of the old pods, and it then becomes 0.
                    format: int64
                    type: integer
                  restart:
                    description: The restart annotation at adoption. Another value
                      starts the rollout too.
                    type: string
                  selector:
                    additionalProperties:
                      type: string
                    description: The values that labels of the resource gave to the
                      selector keys app, role and redis_setup_type.
                    type: object
                required:
                - generation
                type: object
              behind:
                description: Pods that may lack acknowledged writes of their shard,
                  and so are not promoted in an ordinary failover.
                items:
                  type: string
                type: array
              binding:
                description: The Secret with all that a client needs in order to connect.
                properties:
                  name:
                    description: Name of the Secret, in the same namespace.
                    type: string
                required:
                - name
                type: object
              conditions:
                description: |-
                  Ready: the instance matches its spec and serves clients. Reconciling: the
                  operator is working on it. Stalled: it needs a person, and the message says why.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              dataset:
                description: |-
                  Identity of the data that the instance serves. It stays through failovers and
                  restarts, and changes when the instance comes up without its data.
                type: string
              externalAddresses:
                additionalProperties:
                  type: string
                description: Where clients outside Kubernetes reach each pod, as host:port
                  by the pod's name.
                type: object
              forcePrimary:
                description: The latest force-primary request.
                properties:
                  inProgress:
                    description: True while the request is being carried out.
                    type: boolean
                  pod:
                    description: The pod that the request named.
                    type: string
                required:
                - pod
                type: object
              hibernation:
                description: Present from when the instance is told to hibernate until
                  its pods are back.
                properties:
                  sizes:
                    additionalProperties:
                      format: int32
                      type: integer
                    description: |-
                      The number of pods that each StatefulSet had. All of them start again,
                      and only then is the instance scaled in to a smaller clusterSize.
                    type: object
                type: object
              inPlaceRestore:
                description: The latest RedisRestore that has stopped the servers.
                properties:
                  committed:
                    description: The IDs of the latest restores that were carried
                      out. None is carried out again.
                    items:
                      type: string
                    type: array
                  failure:
                    description: Why it was given up in that step.
                    type: string
                  id:
                    description: A digest of its name and source.
                    type: string
                  name:
                    description: Name of the RedisRestore.
                    type: string
                  replacedDataset:
                    description: The status.dataset that it replaces. Once it is done,
                      a volume that returns with that data has it set aside.
                    type: string
                  shards:
                    description: How many shards it restores.
                    format: int32
                    type: integer
                  silentSince:
                    description: Since when a pod has given no answer.
                    format: date-time
                    type: string
                  since:
                    description: When that step began.
                    format: date-time
                    type: string
                  step:
                    description: Stopping, Verifying, Switching or Done. From Switching
                      on, the old data does not come back.
                    type: string
                  uid:
                    description: Its UID.
                    type: string
                required:
                - id
                - name
                - shards
                - since
                - step
                - uid
                type: object
              lastSwitchover:
                description: |-
                  When the last switchover that a user asked for began. For an hour from then,
                  no primary is moved in order to spread them.
                format: date-time
                type: string
              observedGeneration:
                default: -1
                description: |-
                  The generation of the spec that this status describes; -1 until the
                  operator has seen the resource.
                format: int64
                type: integer
              podMonitor:
                description: Fingerprint of the PodMonitor that was last written;
                  empty if there is none.
                type: string
              readyFollowerReplicas:
                default: 0
                description: Ready pods of the "-follower" StatefulSet, whatever their
                  role is now.
                format: int32
                type: integer
              readyLeaderReplicas:
                default: 0
                description: Ready pods of the "-leader" StatefulSet, whatever their
                  role is now.
                format: int32
                type: integer
              readyReplicas:
                default: 0
                description: How many of those pods are ready.
                format: int32
                type: integer
              reason:
                description: A sentence that explains the state.
                type: string
              replicas:
                default: 0
                description: How many of the pods that clusterSize counts exist; on
                  a RedisCluster, the leader pods.
                format: int32
                type: integer
              reshard:
                description: The reshard that is under way; absent when none is.
                properties:
                  slotsLeft:
                    description: Slots still to move.
                    format: int32
                    type: integer
                  slotsMoved:
                    description: Slots that have reached their final owner.
                    format: int32
                    type: integer
                required:
                - slotsLeft
                - slotsMoved
                type: object
              restore:
                description: Progress of spec.restoreFrom.
                properties:
                  done:
                    description: Whether the restore is over. It never runs again.
                    type: boolean
                  shards:
                    description: How many shards the backup has, once that is known.
                    format: int32
                    type: integer
                  skipped:
                    description: The pods that kept the data on their volumes instead.
                    items:
                      type: string
                    type: array
                  source:
                    description: The backup that spec.restoreFrom named.
                    type: string
                type: object
              rotation:
                description: Present while a replaced password still works.
                properties:
                  endsAt:
                    description: When the last of the replaced passwords stops working.
                    format: date-time
                    type: string
                required:
                - endsAt
                type: object
              selector:
                description: Label selector of those pods.
                type: string
              shards:
                description: The shards as last seen, from when every slot first had
                  an owner.
                items:
                  properties:
                    dataset:
                      description: Identity of the data that its primary serves.
                      type: string
                    members:
                      description: Its pods, those that are away too.
                      items:
                        properties:
                          nodeID:
                            description: The node ID that it had when it last answered.
                            type: string
                          pod:
                            description: Name of the pod.
                            type: string
                        required:
                        - pod
                        type: object
                      type: array
                    name:
                      description: 'The value of its pods'' label redis.opstreelabs.in/shard:
                        as a rule, the ordinal of its leader pod.'
                      type: string
                    primary:
                      description: Name of the primary's pod; empty while there is
                        none.
                      type: string
                    slots:
                      description: The slots that it owns, such as "0-5460 8000".
                      type: string
                  required:
                  - name
                  type: object
                type: array
              state:
                description: Initializing, Bootstrap, Ready or Failed. The conditions
                  say more.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 43 characters, because the names
            of the StatefulSets, pods and Services are made from it
          rule: has(self.status) || size(self.metadata.name) <= 43
        - message: metadata.name must start with a letter and hold no dots, because
            the names of the Services are made from it
          rule: has(self.status) || self.metadata.name.matches('^[a-z][-a-z0-9]*$')
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.clusterSize
        statusReplicasPath: .status.replicas
      status: {}
