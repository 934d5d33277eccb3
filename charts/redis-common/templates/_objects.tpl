{{/* The objects that the charts own. Their names are those of the Opstree charts. */}}

{{- define "redis-common.configMapName" }}
{{- if (.values.externalConfig).enabled }}{{ .name }}-ext-config{{ end }}
{{- end }}

{{- define "redis-common.configMap" }}
{{- with include "redis-common.configMapName" . }}
---
apiVersion: v1
kind: ConfigMap
{{ dict
  "metadata" (set (include "redis-common.metadata" $ | fromJson) "name" .)
  "data" (dict ($.sentinel | ternary "redis-sentinel-additional.conf" "redis-additional.conf") ($.values.externalConfig.data | default "")) | toYaml }}
{{- end }}
{{- end }}

{{- define "redis-common.users" }}
{{- range $username, $given := .values.users }}
{{- if $given }}
{{- $spec := merge (dict "instance" (dict "kind" $.kind "name" $.name)) $given (dict "username" $username) }}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisUser
{{ dict "metadata" (set (include "redis-common.metadata" $ | fromJson) "name" (printf "%s-%s" $.name $username)) "spec" $spec | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* The labels of each StatefulSet's pods, by the start of the names of the objects that select them. */}}
{{- define "redis-common.selectors" }}
{{- $selectors := dict }}
{{- if eq .kind "RedisCluster" }}
  {{- range list "leader" "follower" }}
    {{- $app := printf "%s-%s" $.name . }}
    {{- $_ := set $selectors $app (dict "app" $app "redis_setup_type" "cluster" "role" .) }}
  {{- end }}
{{- else }}
  {{- $mode := get (dict "Redis" "standalone" "RedisReplication" "replication" "RedisSentinel" "sentinel") .kind }}
  {{- $_ := set $selectors .name (dict "app" (print .name (.sentinel | ternary "-sentinel" "")) "redis_setup_type" $mode "role" $mode) }}
{{- end }}
{{- toJson $selectors }}
{{- end }}

{{- define "redis-common.externalServices" }}
{{- if (.values.externalService).enabled }}
{{- $given := .values.externalService }}
{{- $target := .sentinel | ternary 26379 (.spec.port | default 6379) }}
{{- $allowed := get (include "redis-common.texts" .values.annotations | fromJson) "redis.opstreelabs.in/allow-unauthenticated-access" | lower | eq "true" }}
{{- range $prefix, $selector := include "redis-common.selectors" . | fromJson }}
{{- $name := print $prefix "-external-service" }}
{{- /* The operator's rule for its own Services: nothing with no password is newly exposed unasked. */}}
{{- if not (or $.spec.kubernetesConfig.redisSecret $allowed (eq $given.serviceType "ClusterIP")) }}
  {{- if eq (((lookup "v1" "Service" $.root.Release.Namespace $name).spec).type | default "ClusterIP") "ClusterIP" }}
    {{- fail "externalService would expose an instance that has no password: set redisSecret, or under annotations redis.opstreelabs.in/allow-unauthenticated-access: \"true\"" }}
  {{- end }}
{{- end }}
{{- $metadata := set (include "redis-common.metadata" $ | fromJson) "name" $name }}
{{- with $given.annotations }}{{ $_ := set $metadata "annotations" (include "redis-common.texts" . | fromJson) }}{{ end }}
{{- $port := dict "name" "client" "protocol" "TCP" "port" ($given.port | default $target) "targetPort" $target }}
{{- if and $given.nodePort (ne $given.serviceType "ClusterIP") }}{{ $_ := set $port "nodePort" (int $given.nodePort) }}{{ end }}
---
apiVersion: v1
kind: Service
{{ dict "metadata" $metadata "spec" (dict "type" $given.serviceType "selector" $selector "ports" (list $port)) | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "redis-common.serviceMonitors" }}
{{- if and (.values.serviceMonitor).enabled (.values.redisExporter).enabled }}
{{- $given := .values.serviceMonitor }}
{{- range $prefix, $selector := include "redis-common.selectors" . | fromJson }}
{{- $metadata := set (include "redis-common.metadata" $ | fromJson) "name" (print $prefix "-prometheus-monitoring") }}
{{- $_ := mergeOverwrite $metadata.labels (include "redis-common.texts" $given.extraLabels | fromJson) }}
{{- with $given.namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
{{- $endpoint := include "redis-common.compact" (dict "port" "redis-exporter" "interval" $given.interval "scrapeTimeout" $given.scrapeTimeout) | fromJson }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ dict "metadata" $metadata "spec" (dict
  "selector" (dict "matchLabels" (set $selector "app.kubernetes.io/component" "metrics"))
  "namespaceSelector" (dict "matchNames" (list $.root.Release.Namespace))
  "endpoints" (list $endpoint)) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
