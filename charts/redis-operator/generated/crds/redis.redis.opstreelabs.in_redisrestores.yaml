---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: redisrestores.redis.redis.opstreelabs.in
spec:
  group: redis.redis.opstreelabs.in
  names:
    categories:
    - redis-operator
    kind: RedisRestore
    listKind: RedisRestoreList
    plural: redisrestores
    shortNames:
    - rrs
    singular: redisrestore
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.target.name
      name: Target
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.step
      name: Step
      type: string
    - jsonPath: .status.keys
      name: Keys
      type: integer
    - jsonPath: .status.size
      name: Size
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
        description: RedisRestore replaces the data of a running instance, once, and
          sets the present data aside.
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
            description: What to restore, and into which instance.
            properties:
              from:
                description: The backup, or the moment of a continuous archive.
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
              job:
                description: Settings for the Job that downloads the data.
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
              target:
                description: The running instance whose data is replaced.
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
            - from
            - target
            type: object
            x-kubernetes-validations:
            - message: 'a restore cannot be changed: create another'
              rule: self == oldSelf
          status:
            default: {}
            description: The state that the operator last saw.
            properties:
              bytes:
                description: How many bytes have been downloaded so far.
                format: int64
                type: integer
              completionTime:
                description: When the restore was completed, or failed.
                format: date-time
                type: string
              conditions:
                description: |-
                  Ready: the instance serves the restored data. Reconciling: the restore is waiting
                  or running. Stalled: it has failed for good, and the message says why.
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
              keys:
                description: How many keys the restored data had when it was verified.
                format: int64
                type: integer
              observedGeneration:
                default: -1
                description: |-
                  The generation of the spec that this status describes; -1 until the
                  operator has seen the resource.
                format: int64
                type: integer
              restoredFrom:
                description: The folder, and for an archive the moment, that the data
                  came from.
                type: string
              setAside:
                description: Where the primaries' data from before the restore is,
                  each as POD:FOLDER.
                items:
                  type: string
                type: array
              shards:
                description: How many shards the backup has.
                format: int32
                type: integer
              shardsDone:
                description: How many of them are downloaded.
                format: int32
                type: integer
              size:
                description: The same, for people.
                type: string
              startTime:
                description: When the download was begun.
                format: date-time
                type: string
              step:
                description: |-
                  Waiting, Downloading, Stopping, Verifying, Switching, Starting or Done. The instance
                  serves no client from Stopping until it has a primary in Starting. A failed restore keeps
                  the step that failed.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
