{{/*
Every template here takes an "instance": a dict of root (the chart's $), kind, and key (the chart's own key in the values).
"load" adds values (the known ones), ignored (the other keys), own (the values under key) and what follows from those.
Blocks are built as dicts, and returned as JSON.
*/}}
{{- define "redis-common.load" }}
{{- $_ := set . "values" (deepCopy .root.Values.AsMap) }}
{{- $found := dict "keys" list }}
{{- include "redis-common.dropUnknown" (dict "values" .values "known" (.root.Files.Get "generated/keys.json" | fromJson) "path" "" "found" $found) }}
{{- $_ := set . "ignored" $found.keys }}
{{- $_ := set . "own" (get .values .key) }}
{{- $_ := set . "name" (.own.name | default .root.Release.Name) }}
{{- $_ := set . "sentinel" (eq .kind "RedisSentinel") }}
{{- /* The spec that runs now. It is empty for a new instance, and under "helm template". */}}
{{- $live := dict }}
{{- if .root.Capabilities.APIVersions.Has "redis.redis.opstreelabs.in/v1beta2" }}
  {{- $live = (lookup "redis.redis.opstreelabs.in/v1beta2" .kind .root.Release.Namespace .name).spec | default dict }}
{{- end }}
{{- $_ := set . "live" $live }}
{{- $generated := dict "name" (printf "%s-password" .name) "key" ((.own.redisSecret).secretKey | default "password") "generate" true }}
{{- $_ := set . "password" (include "redis-common.password" (dict "given" .own.redisSecret "live" $live.kubernetesConfig "default" $generated "name" .name) | fromJson) }}
{{- end }}

{{/*
Removes the keys that the chart does not know. Takes values, known (their part of generated/keys.json), path, and
found, a dict whose "keys" gets the paths of those removed.
*/}}
{{- define "redis-common.dropUnknown" }}
{{- range $key, $value := .values }}
  {{- $known := get $.known.properties $key }}
  {{- if not (hasKey $.known.properties $key) }}
    {{- $_ := unset $.values $key }}
    {{- $_ := set $.found "keys" (append $.found.keys (print $.path $key)) }}
  {{- else if and $known.properties (kindIs "map" $value) }}
    {{- include "redis-common.dropUnknown" (dict "values" $value "known" $known "path" (print $.path $key ".") "found" $.found) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* A dict without its empty entries. */}}
{{- define "redis-common.compact" }}
{{- $kept := dict }}
{{- range $key, $value := . }}{{ if $value }}{{ $_ := set $kept $key $value }}{{ end }}{{ end }}
{{- toJson $kept }}
{{- end }}

{{/* A scalar as text. Helm reads numbers in files as floats, and would print 1000000 as 1e+06. */}}
{{- define "redis-common.text" }}
{{- if kindIs "string" . }}{{ . }}{{ else if not (kindIs "invalid" .) }}{{ toJson . }}{{ end }}
{{- end }}

{{/* A dict with its values as text. */}}
{{- define "redis-common.texts" }}
{{- $texts := dict }}
{{- range $key, $value := . }}{{ $_ := set $texts $key (include "redis-common.text" $value) }}{{ end }}
{{- toJson $texts }}
{{- end }}

{{/*
A redisSecret. Takes given (the values), live (the block that holds the running one), default and name. Pods that run
with no password get none unasked: it would lock their clients out.
*/}}
{{- define "redis-common.password" }}
{{- $given := .given | default dict }}
{{- $running := (.live).redisSecret | default dict }}
{{- $secret := dict }}
{{- if or $given.secretName $given.generate }}
  {{- $secret = dict "name" ($given.secretName | default (printf "%s-password" .name)) "key" ($given.secretKey | default "password") "generate" $given.generate }}
{{- else if and (kindIs "invalid" $given.generate) (or (not .live) $running.name $running.generate) }}
  {{- $secret = deepCopy .default }}
{{- end }}
{{- if and $secret $given.rotationOverlap }}{{ $_ := set $secret "rotationOverlap" $given.rotationOverlap }}{{ end }}
{{- include "redis-common.compact" $secret }}
{{- end }}

{{/*
A server's image. Takes given (the values), live (the running image) and opstree (that chart's default repository).
Values that set only one of image and tag were written for the other's default there.
*/}}
{{- define "redis-common.image" }}
{{- $image := .given.image }}
{{- $tag := include "redis-common.text" .given.tag }}
{{- if and (not $image) (not $tag) (hasPrefix (print .opstree ":") (.live | default "")) }}
  {{- .live }}
{{- else }}
  {{- $image = $image | default (hasPrefix "v" $tag | ternary .opstree "redis") }}
  {{- $image }}:{{ $tag | default (eq $image "redis" | ternary "8" "v7.0.15") }}
{{- end }}
{{- end }}

{{- define "redis-common.metadata" }}
{{- $root := .root }}
{{- $labels := dict
  "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" | trunc 63 | trimSuffix "-")
  "app.kubernetes.io/name" .name
  "app.kubernetes.io/instance" $root.Release.Name
  "app.kubernetes.io/version" $root.Chart.AppVersion
  "app.kubernetes.io/managed-by" $root.Release.Service
  "app.kubernetes.io/component" "middleware" }}
{{- $labels = mergeOverwrite $labels (include "redis-common.texts" .values.labels | fromJson) }}
{{- dict "name" .name "namespace" $root.Release.Namespace "labels" $labels | toJson }}
{{- end }}

{{/*
The fields that would have followed the running resource, had it been readable, comma-separated. The operator refuses to
let them change an instance that it took over from the Opstree operator.
*/}}
{{- define "redis-common.guessedFields" }}
{{- $fields := list }}
{{- $blocks := dict "kubernetesConfig" .own }}
{{- if (.values.sentinel).enabled }}{{ $_ := set $blocks "sentinel" .values.sentinel }}{{ end }}
{{- range $block, $given := $blocks }}
  {{- if not (or $given.image $given.tag) }}{{ $fields = append $fields (print $block ".image") }}{{ end }}
  {{- $secret := $given.redisSecret | default dict }}
  {{- if and (not $secret.secretName) (kindIs "invalid" $secret.generate) }}{{ $fields = append $fields (print $block ".redisSecret") }}{{ end }}
{{- end }}
{{- if eq .kind "RedisCluster" }}
  {{- range $key, $block := dict "leader" "redisLeader" "follower" "redisFollower" }}
    {{- if kindIs "invalid" (get $.own $key | default dict).replicas }}{{ $fields = append $fields (print $block ".replicas") }}{{ end }}
  {{- end }}
{{- end }}
{{- $context := .values.podSecurityContext }}
{{- if and (.root.Capabilities.APIVersions.Has "security.openshift.io/v1") (kindIs "map" $context) (not (hasKey $context "runAsUser")) }}
  {{- $fields = append $fields "podSecurityContext.runAsUser" }}
{{- end }}
{{- range $field := $fields }}
  {{- $path := splitList "." $field }}
  {{- if hasKey (get ($.values.extraSpec | default dict) (first $path) | default dict) (last $path) }}{{ $fields = without $fields $field }}{{ end }}
{{- end }}
{{- if not .live }}{{ join "," $fields }}{{ end }}
{{- end }}

{{/* The resource and the objects beside it. Takes an instance whose spec holds the fields of its kind alone. */}}
{{- define "redis-common.manifests" }}
{{- $annotations := include "redis-common.texts" .values.annotations | fromJson }}
{{- if .own.recreateStatefulSetOnUpdateInvalid }}{{ $_ := set $annotations "redis.opstreelabs.in/recreate-statefulset" "true" }}{{ end }}
{{- if .own.enableMasterSlaveAntiAffinity }}{{ $_ := set $annotations "redisclusters.redis.redis.opstreelabs.in/role-anti-affinity" "true" }}{{ end }}
{{- with include "redis-common.guessedFields" . }}{{ $_ := set $annotations "redis.opstreelabs.in/chart-defaults" . }}{{ end }}
{{- $metadata := include "redis-common.metadata" . | fromJson }}
{{- with $annotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
{{- $spec := merge (include "redis-common.compact" .spec | fromJson) (include "redis-common.commonSpec" . | fromJson) }}
{{- if hasKey .spec "clusterSize" }}{{ $_ := set $spec "clusterSize" .spec.clusterSize }}{{ end }}
{{- $_ := set . "spec" (mergeOverwrite $spec (.values.extraSpec | default dict | deepCopy)) -}}
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: {{ .kind }}
{{ dict "metadata" $metadata "spec" .spec | toYaml }}
{{ include "redis-common.configMap" . }}
{{ include "redis-common.users" . }}
{{ include "redis-common.externalServices" . }}
{{ include "redis-common.serviceMonitors" . }}
{{- end }}
