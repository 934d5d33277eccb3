version: "2"

run:
  build-tags: [faults, bench]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - fatcontext
    - forbidigo
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        no-kubernetes:
          files:
            - "**/cmd/agent/**"
            - "**/internal/agent/**"
            - "**/internal/agentapi/**"
            - "**/internal/archive/**"
            - "**/internal/backup/**"
            - "**/internal/backupapi/**"
            - "**/internal/certs/**"
            - "**/internal/clustermap/**"
            - "**/internal/endpoint/**"
            - "**/internal/engine/**"
            - "**/internal/gate/**"
            - "**/internal/handover/**"
            - "**/internal/heal/**"
            - "**/internal/history/**"
            - "**/internal/lease/**"
            - "**/internal/observe/**"
            - "**/internal/quorum/**"
            - "**/internal/redis/**"
            - "**/internal/redisconf/**"
            - "**/internal/relay/**"
            - "**/internal/reshard/**"
            - "**/internal/timing/**"
            - "**/internal/topology/**"
            - "**/internal/writable/**"
          deny:
            - pkg: k8s.io
              desc: the agent, the healing loop and the deciders know nothing of Kubernetes
            - pkg: sigs.k8s.io
              desc: the agent, the healing loop and the deciders know nothing of Kubernetes
            - pkg: github.com/redis-operator/redis-operator/api
              desc: it brings in Kubernetes
            - pkg: github.com/redis-operator/redis-operator/k8sutils
              desc: it brings in Kubernetes
        plain-api:
          files:
            - "**/api/**"
            - "!$test"
          deny:
            - pkg: sigs.k8s.io/controller-runtime
              desc: a client of the types must not need controller-runtime
        deciders-decide:
          files:
            - "**/internal/topology/**"
            - "!$test"
          deny:
            - pkg: github.com/redis-operator/redis-operator/internal/heal
              desc: the loop calls the deciders, and not the reverse
            - pkg: github.com/redis-operator/redis-operator/internal/observe
              desc: the deciders do no I/O
            - pkg: github.com/redis-operator/redis-operator/internal/redis$
              desc: the deciders do no I/O
        independent-deciders:
          files:
            - "**/internal/topology/*.go"
            - "**/internal/topology/group/**"
            - "**/internal/topology/cluster/**"
          deny:
            - pkg: github.com/redis-operator/redis-operator/internal/topology/
              desc: what both deciders need belongs in package topology
        read-before-write:
          files:
            - "**/internal/desired/**"
            - "**/internal/health/**"
            - "**/internal/inventory/**"
            - "**/internal/restore/**"
            - "**/internal/status/**"
          deny:
            - pkg: github.com/redis-operator/redis-operator/internal/provision
              desc: loading, resolving and judging write no object
        adoption-apart:
          files:
            - "**/internal/**"
            - "**/k8sutils/**"
          deny:
            - pkg: github.com/redis-operator/redis-operator/internal/adoption
              desc: only the controllers know of adoption
        no-redis-client:
          files:
            - "**/internal/topology/**"
            - "**/k8sutils/**"
          deny:
            - pkg: github.com/redis/go-redis
              desc: decisions and object builders make no Redis calls
        controllers-on-top:
          files:
            - "**/api/**"
            - "**/cmd/**"
            - "**/hack/**"
            - "**/internal/**"
            - "**/k8sutils/**"
            - "**/tests/**"
          deny:
            - pkg: github.com/redis-operator/redis-operator/controllers
              desc: only main.go imports the controllers
    forbidigo:
      forbid:
        - pattern: ^time\.Sleep$
          msg: a reconcile never sleeps; requeue instead
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(controllers|k8sutils|internal/(adoption|desired|heal|health|inventory|observe|provision|request|restore|status))/

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
