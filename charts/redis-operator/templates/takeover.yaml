{{- /* Looks for the Opstree operator. A release that is confined to namespaces may not read the whole cluster. */}}
{{- if or .Values.crds.enabled (and .Values.rbac.enabled (eq .Values.rbac.scope "cluster")) }}
{{- $watched := include "redis-operator.watchNamespaces" . | splitList "," | compact }}
{{- $stillRuns := false }}

{{- range $deployment := (lookup "apps/v1" "Deployment" "" "").items }}
{{- $name := .metadata.name }}
{{- $namespace := .metadata.namespace }}
{{- range .spec.template.spec.containers }}
  {{- $words := concat (.command | default list) (.args | default list) }}
  {{- if and (or $deployment.spec.replicas $deployment.status.replicas) (or (has "manager" $words) (has "/manager" $words)) }}
  {{- /* A mirrored image may have any name, but its Lease gives it away. */}}
  {{- if or (contains "opstree/redis-operator" .image) (and (contains "redis" (print $name .image))
    (lookup "coordination.k8s.io/v1" "Lease" $namespace "6cab913b.redis.opstreelabs.in")) }}
    {{- $overlaps := true }}
    {{- range .env }}
      {{- if and (eq .name "WATCH_NAMESPACE") .value $watched }}
        {{- $overlaps = false }}
        {{- range regexSplit "[,\\s]+" .value -1 }}{{ $overlaps = or $overlaps (has . $watched) }}{{ end }}
      {{- end }}
    {{- end }}
    {{- /* Sharing the Lease is not enough for one that stays: it would take over whenever ours restarts. */}}
    {{- $replaced := and (eq $namespace $.Release.Namespace) (eq $name $.Values.redisOperator.name) }}
    {{- $takesTurns := and $replaced (or (has "--leader-elect" $words) (has "--leader-elect=true" $words)) }}
    {{- if and $overlaps (not $takesTurns) }}
      {{- fail (printf "The Opstree operator is still running, and both would act on the same instances. Stop it, wait until its pod is gone, and install again: kubectl --namespace %s scale deployment/%s --replicas 0" $namespace $name) }}
    {{- end }}
    {{- $stillRuns = or $stillRuns (not $replaced) }}
  {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{- /* With nobody behind it, its pod webhook would refuse every Redis pod. Helm cannot delete it, so it loses its rules. */}}
{{- range (lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" "").items }}
{{- $webhook := first (.webhooks | default (list dict)) }}
{{- if and (not $stillRuns) (eq (toString $webhook.name) "ot-mutate-pod.opstree.com") (eq (len .webhooks) 1) }}
{{- $owner := dig "annotations" "meta.helm.sh/release-namespace" "" .metadata }}
{{- if or $webhook.rules (eq $owner $.Release.Namespace) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ .metadata.name | quote }}
  labels:
    {{- include "redis-operator.labels" $ | nindent 4 }}
webhooks:
  - {{ set (pick $webhook "name" "clientConfig" "sideEffects" "admissionReviewVersions") "rules" list | toJson }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
