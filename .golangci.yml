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
            - "**/internal/handover/**"
            - "**/internal/history/**"
            - "**/internal/redis/**"
            - "**/internal/redisconf/**"
            - "**/internal/topology/**"
          deny:
            - pkg: k8s.io
              desc: the agent and the decisions know nothing of Kubernetes
            - pkg: sigs.k8s.io
              desc: the agent and the decisions know nothing of Kubernetes
            - pkg: github.com/redis-operator/redis-operator/api
              desc: it brings in Kubernetes
            - pkg: github.com/redis-operator/redis-operator/k8sutils
              desc: it brings in Kubernetes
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
        path-except: ^(controllers|k8sutils)/

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
