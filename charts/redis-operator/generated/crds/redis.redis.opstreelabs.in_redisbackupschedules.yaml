---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: redisbackupschedules.redis.redis.opstreelabs.in
spec:
  group: redis.redis.opstreelabs.in
  names:
    categories:
    - redis-operator
    kind: RedisBackupSchedule
    listKind: RedisBackupScheduleList
    plural: redisbackupschedules
    shortNames:
    - rbs
    singular: redisbackupschedule
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.source.name
      name: Source
      type: string
    - jsonPath: .spec.schedule
      name: Schedule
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
    - jsonPath: .status.lastSuccessTime
      name: Last Success
      type: date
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
        description: RedisBackupSchedule makes RedisBackups at set times, and deletes
          old ones. Deleting it leaves them all.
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
              continuous:
                description: |-
                  Also archives every write to the store, so that any moment since the oldest backup
                  can be restored. It runs one more pod.
                type: boolean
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
              retention:
                description: |-
                  When this schedule's backups are deleted from the store. Without it, complete ones
                  never are. The newest complete one always stays, and so does the last one before a
                  loss of data.
                properties:
                  count:
                    description: How many complete backups to keep.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  days:
                    description: How many days to keep a backup.
                    format: int32
                    maximum: 36500
                    minimum: 1
                    type: integer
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
              schedule:
                description: |-
                  A cron expression of five fields, such as "0 3 * * *", or one of @hourly, @daily,
                  @weekly, @monthly and "@every 6h".
                minLength: 1
                type: string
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
              suspend:
                description: |-
                  Starts no backup, deletes none, and stops a continuous archive. A backup that is
                  running goes on.
                type: boolean
              timeZone:
                description: The IANA time zone of the expression, such as "Europe/Berlin".
                  Defaults to UTC.
                type: string
              verify:
                description: |-
                  Loads each complete backup in a throwaway server of the instance's image, and compares
                  the key counts. That takes a pod with the memory of one server. The condition Verified
                  has the result.
                type: boolean
            required:
            - s3
            - schedule
            - source
            type: object
          status:
            default: {}
            description: The state that the operator last saw.
            properties:
              archiveFolder:
                description: |-
                  The folder of the continuous archive within the bucket, which is the prefix to
                  restore from when the schedule is gone.
                type: string
              conditions:
                description: |-
                  Ready: the schedule is in force, or suspended, and its latest backup did not fail.
                  Stalled: it needs a person, and the message says why. Archiving, if continuous: the
                  store has all writes but those of the last seconds, and a backup to apply them to.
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
              kept:
                description: |-
                  The newest 20 of the backups that are exempt from retention. To let one go, set its
                  annotation redis.opstreelabs.in/keep to "false".
                items:
                  properties:
                    name:
                      description: Name of the RedisBackup.
                      type: string
                    reason:
                      description: Why it is kept.
                      type: string
                  required:
                  - name
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              lastFlushTime:
                description: When the last FLUSHALL or FLUSHDB in the archive was
                  made.
                format: date-time
                type: string
              lastScheduleTime:
                description: When the backup that was last started was due.
                format: date-time
                type: string
              lastSuccessTime:
                description: When a backup was last completed.
                format: date-time
                type: string
              lastSuccessfulBackup:
                description: The name of that RedisBackup.
                type: string
              nextScheduleTime:
                description: When the next one is due.
                format: date-time
                type: string
              observedGeneration:
                default: -1
                description: |-
                  The generation of the spec that this status describes; -1 until the
                  operator has seen the resource.
                format: int64
                type: integer
              recoverable:
                description: |-
                  The newest 20 spans of time that the archive can restore, oldest first. The last has
                  no end while the archive keeps up: it then reaches to within 10 s of the present.
                items:
                  properties:
                    from:
                      description: The first moment.
                      format: date-time
                      type: string
                    to:
                      description: The last moment. It is absent while the span still
                        grows.
                      format: date-time
                      type: string
                  required:
                  - from
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 63 characters, because it is a
            label of the backups
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
