{{- /* Takes (list $ name labels). */}}
{{- define "redis-operator.monitoringMetadata" }}
{{- $metadata := include "redis-operator.metadata" (initial .) | fromYaml }}
{{- range $key, $value := last . }}{{ $_ := set $metadata.labels $key (include "redis-operator.text" $value) }}{{ end }}
{{- dict "metadata" $metadata | toYaml }}
{{- end }}

{{- $name := .Values.redisOperator.name }}
{{- $metrics := .Values.redisOperator.metrics }}

{{- if ((.Values.monitoring).podMonitor).enabled }}
{{- $given := .Values.monitoring.podMonitor }}
{{- if or (not $metrics.enabled) (eq $metrics.bindAddress "0") }}
  {{- fail "monitoring.podMonitor.enabled needs redisOperator.metrics to be served" }}
{{- end }}
{{- /* Without honorLabels, an instance's namespace would be replaced by the operator's. */}}
{{- $endpoint := dict "port" "metrics" "honorLabels" true }}
{{- if $metrics.secure }}
  {{- $_ := required "redisOperator.metrics.secure needs monitoring.podMonitor.endpoint.authorization" ($given.endpoint).authorization }}
  {{- /* The operator signs this certificate itself at each start. */}}
  {{- $endpoint = merge $endpoint (dict "scheme" "https" "tlsConfig" (dict "insecureSkipVerify" true)) }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "redis-operator.monitoringMetadata" (list . $name $given.labels) }}
spec:
  selector:
    matchLabels:
      name: {{ $name | quote }}
  podMetricsEndpoints:
    {{- mergeOverwrite $endpoint ($given.endpoint | default dict) | list | toYaml | nindent 4 }}
{{- end }}

{{- if ((.Values.monitoring).prometheusRule).enabled }}
{{- $given := .Values.monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "redis-operator.monitoringMetadata" (list . $name $given.labels) }}
spec:
  {{- $rules := .Files.Get "monitoring/alerts.yaml" | replace "> 26 * 3600" (printf "> %d * 3600" (int $given.backupMaxAgeHours)) }}
  {{- with $given.runbookBaseURL }}
    {{- $rules = regexReplaceAllLiteral `runbook_url: \S+/` $rules (printf "runbook_url: %s/" (trimSuffix "/" .)) }}
  {{- end }}
  {{- $rules | nindent 2 }}
{{- end }}

{{- if ((.Values.monitoring).dashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "redis-operator.monitoringMetadata" (list . (print $name "-dashboard") .Values.monitoring.dashboard.labels) }}
data:
  redis-operator.json: |
    {{- .Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}
