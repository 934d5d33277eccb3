---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: redisbackups.redis.redis.opstreelabs.in
spec:
  group: redis.redis.opstreelabs.in
  names:
    categories:
    - redis-operator
    kind: RedisBackup
    listKind: RedisBackupList
    plural: redisbackups
    shortNames:
    - rbk
    singular: redisbackup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.source.name
      name: Source
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="Verified")].status
      name: Verified
      type: string
    - jsonPath: .status.keys
      name: Keys
      type: integer
    - jsonPath: .status.size
      name: Size
      type: string
    - jsonPath: .status.duration
      name: Duration
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: RedisBackup is one copy of an instance's data in an S3-compatible
          store. Deleting it leaves the copy.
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
            description: What to back up, and where to.
            properties:
              job:
                description: Settings for the Jobs that take, find and delete the
                  backup.
                properties:
                  labels:
                    additionalProperties:
                      type: string
                    description: More labels for the Jobs and their pods. Setting
                      them needs the right to create Jobs.
                    type: object
                  resources:
                    description: Replaces the default, which requests 100m CPU and
                      64Mi, with limits of one CPU and 256Mi.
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
                  serviceAccountName:
                    description: |-
                      The pods' service account, and so their cloud identity. Defaults to the instance's.
                      Setting it needs the right to create Jobs.
                    type: string
                type: object
              s3:
                description: The store. Each backup gets a folder of its own below
                  the prefix.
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
                    description: The ID or ARN of the key for aws:kms. Defaults to
                      the store's own.
                    type: string
                  prefix:
                    description: The folder within the bucket.
                    type: string
                  proxy:
                    description: URL of an HTTP proxy through which to reach the store,
                      such as "http://proxy.egress:3128".
                    type: string
                  region:
                    description: Region of the bucket. If empty, the store is asked.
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
              source:
                description: The instance to back up.
                properties:
                  kind:
                    description: Kind of the instance.
                    enum:
                    - Redis
                    - RedisReplication
                    - RedisCluster
                    type: string
                  name:
                    description: Name of the instance.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - kind
                - name
                type: object
              verify:
                description: |-
                  Loads each complete backup in a throwaway server of the instance's image, and compares
                  the key counts. That takes a pod with the memory of one server. The condition Verified
                  has the result.
                type: boolean
            required:
            - s3
            - source
            type: object
            x-kubernetes-validations:
            - message: 'a backup cannot be changed: create another'
              rule: self == oldSelf
          status:
            default: {}
            description: The state that the operator last saw.
            properties:
              bytes:
                description: How many bytes have been read so far; in the end, the
                  size of the backup.
                format: int64
                type: integer
              completionTime:
                description: When the backup was completed, or failed.
                format: date-time
                type: string
              conditions:
                description: |-
                  Ready: the backup is complete. Reconciling: it is waiting or running. Stalled: it
                  has failed for good, and the message says why. Verified, with spec.verify: a server
                  has loaded it.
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
                description: The status.dataset of the source. Empty if that was unknown,
                  or changed during the backup.
                type: string
              duration:
                description: How long the successful attempt took.
                type: string
              engine:
                description: The release that wrote the data, such as "Redis 8.2".
                type: string
              expired:
                description: Whether its schedule's retention is deleting the backup.
                type: boolean
              folder:
                description: The backup's folder within the bucket, which is the prefix
                  to restore from.
                type: string
              keys:
                description: How many keys the shards stored so far held when their
                  snapshots began.
                format: int64
                type: integer
              keyspaces:
                additionalProperties:
                  format: int64
                  type: integer
                description: The same by "SHARD/DATABASE". Left out if there are more
                  than 150 of those.
                type: object
              observedGeneration:
                default: -1
                description: |-
                  The generation of the spec that this status describes; -1 until the
                  operator has seen the resource.
                format: int64
                type: integer
              origin:
                description: |-
                  Manual; Scheduled, if a RedisBackupSchedule made it; or Reapplied, if it stands
                  for a backup that was taken earlier. Empty if release 0.1.0 began it.
                type: string
              shards:
                description: How many shards the backup has. Only that of a RedisCluster
                  has more than one.
                format: int32
                type: integer
              shardsDone:
                description: How many of them are stored.
                format: int32
                type: integer
              size:
                description: The same, for people.
                type: string
              startTime:
                description: When the backup was begun.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
