# Every value of all four charts. No two texts are alike, so that each can be looked for in the output.
labels: {team: team-a, cost: 1000000}
annotations: {owner: owner-a}
env: [{name: SERVER_VARIABLE, value: server-value}]
sidecars: [{name: side, image: side-image}]
priorityClassName: priority-a
serviceAccountName: account-a
podSecurityContext: {runAsUser: 2001, fsGroup: 2002}
extraSpec: {hostPort: 7001}
externalConfig: {enabled: true, data: tcp-keepalive 400}
externalService: {enabled: true, serviceType: LoadBalancer, port: 7002, annotations: {balancer: balancer-a}}
serviceMonitor: {enabled: true, interval: 41s, scrapeTimeout: 13s, namespace: kube-public, extraLabels: {release: prometheus-a}}
redisExporter:
  enabled: true
  image: exporter-image
  tag: v9.9.1
  imagePullPolicy: Always
  resources: {limits: {cpu: 101m}}
  env: [{name: EXPORTER_VARIABLE, value: exporter-value}]
  securityContext: {runAsUser: 2003}
  podMonitor: {enabled: true, interval: 42s, labels: {release: prometheus-b}}
initContainer:
  enabled: true
  image: init-image
  imagePullPolicy: Always
  resources: {limits: {cpu: 102m}}
  env: [{name: INIT_VARIABLE, value: init-value}]
  command: [init-command]
  args: [init-argument]
  securityContext: {runAsUser: 2004}
hibernate: true
networkPolicy: {enabled: true, from: [{podSelector: {matchLabels: {client: client-a}}}]}
TLS:
  allowPlaintext: true
  ca: authority.pem
  cert: certificate.pem
  key: private.pem
  secret:
    secretName: tls-a
    defaultMode: 288
    optional: true
    items: [{key: item-1, path: authority.pem}, {key: item-2, path: certificate.pem}, {key: item-3, path: private.pem}]
