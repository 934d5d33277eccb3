---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: redisusers.redis.redis.opstreelabs.in
spec:
  group: redis.redis.opstreelabs.in
  names:
    categories:
    - redis-operator
    kind: RedisUser
    listKind: RedisUserList
    plural: redisusers
    shortNames:
    - ruser
    singular: redisuser
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.instance.name
      name: Instance
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.binding.name
      name: Secret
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
        description: RedisUser is one application's login to an instance. Deleting
          it ends its connections.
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
              instance:
                description: The instance that the user logs in to, in the same namespace.
                  It may be created later.
                properties:
                  kind:
                    description: |-
                      Redis, RedisReplication or RedisCluster. The users of a RedisReplication can
                      also ask its Sentinels where the servers are.
                    enum:
                    - Redis
                    - RedisReplication
                    - RedisCluster
                    type: string
                  name:
                    description: Name of the resource.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - kind
                - name
                type: object
                x-kubernetes-validations:
                - message: cannot change; create another RedisUser
                  rule: self == oldSelf
              passwordSecret:
                description: The Secret with the password. If absent, one is generated,
                  and kept in the connection Secret.
                properties:
                  key:
                    description: Key in the Secret. Defaults to "password".
                    type: string
                  name:
                    description: Name of the Secret.
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              rotationOverlap:
                description: How long the old password stays valid after a change.
                  Defaults to "5m".
                pattern: ^([0-9]{1,5}(ms|s|m|h)){1,4}$
                type: string
              rules:
                description: |-
                  ACL rules, such as "~orders:*" or "+@read", which apply in their order to a user
                  with no rights. An item may hold several. Rules about passwords are refused.
                items:
                  maxLength: 1024
                  type: string
                maxItems: 256
                minItems: 1
                type: array
              username:
                description: |-
                  The name to log in with. Defaults to that of this resource. It cannot be
                  "default", or start with "redis-operator".
                maxLength: 128
                pattern: ^[!-~]+$
                type: string
            required:
            - instance
            - rules
            type: object
            x-kubernetes-validations:
            - fieldPath: .username
              message: cannot change; create another RedisUser
              rule: has(self.username) == has(oldSelf.username) && (!has(self.username)
                || self.username == oldSelf.username)
          status:
            default: {}
            description: The state that the operator last saw.
            properties:
              binding:
                description: The Secret with all that a client needs in order to connect
                  as this user.
                properties:
                  name:
                    description: Name of the Secret, in the same namespace.
                    type: string
                required:
                - name
                type: object
              conditions:
                description: |-
                  Ready: the servers take the login, with these rules. Reconciling: the operator
                  is working on it. Stalled: it needs a person, and the message says why.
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
              observedGeneration:
                default: -1
                description: |-
                  The generation of the spec that this status describes; -1 until the
                  operator has seen the resource.
                format: int64
                type: integer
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
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 128 characters
          rule: size(self.metadata.name) <= 128
        - message: the username, which defaults to metadata.name, cannot be default
            or start with redis-operator
          rule: '!(has(self.spec.username) ? self.spec.username : self.metadata.name).matches(''^(default$|redis-operator)'')'
    served: true
    storage: true
    subresources:
      status: {}
