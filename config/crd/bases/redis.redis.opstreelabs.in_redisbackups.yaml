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
              s3:
                description: The store. Each backup gets a folder of its own below
                  the prefix.
                properties:
                  bucket:
                    description: An existing bucket.
                    minLength: 1
                    type: string
                  credentialsSecret:
                    description: |-
                      Name of a Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and
                      ca.crt if the store has a private CA. Without it, the identity of the instance's
                      service account is used.
                    type: string
                  endpoint:
                    description: |-
                      URL of the store, such as "http://seaweedfs.storage:8333". Without a scheme it is
                      reached by HTTPS. Defaults to AWS.
                    type: string
                  prefix:
                    description: The folder within the bucket.
                    type: string
                  region:
                    description: Region of the bucket. If empty, the store is asked.
                    type: string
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
                  has failed for good, and the message says why.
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
              observedGeneration:
                default: -1
                description: |-
                  The generation of the spec that this status describes; -1 until the
                  operator has seen the resource.
                format: int64
                type: integer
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
                description: When the Job was made.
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
