{{- if eq (include "redis-operator.issuedBy" .) "cert-manager" }}
{{- $issuer := .Values.issuer }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "redis-operator.metadata" (list . (include "redis-operator.certificateName" .)) | nindent 2 }}
spec:
  secretName: {{ include "redis-operator.secretName" . | quote }}
  dnsNames:
    - {{ include "redis-operator.serviceName" . }}.{{ .Release.Namespace }}.svc
  issuerRef:
    kind: {{ $issuer.kind }}
    name: {{ $issuer.name | quote }}
{{- if $issuer.create }}
---
apiVersion: cert-manager.io/v1
kind: {{ $issuer.kind }}
metadata:
  name: {{ $issuer.name | quote }}
  {{- if eq $issuer.kind "Issuer" }}
  namespace: {{ .Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- include "redis-operator.labels" . | nindent 4 }}
spec:
  {{- if eq $issuer.type "acme" }}
  acme:
    server: {{ required "issuer.server is needed when issuer.type is acme" $issuer.server | quote }}
    {{- with $issuer.email }}
    email: {{ quote . }}
    {{- end }}
    privateKeySecretRef:
      name: {{ $issuer.privateKeySecretName | default $issuer.name | quote }}
    {{- with $issuer.solver.ingressClass }}
    solvers:
      - http01:
          ingress:
            class: {{ quote . }}
    {{- end }}
  {{- else }}
  selfSigned: {}
  {{- end }}
{{- end }}
{{- end }}
