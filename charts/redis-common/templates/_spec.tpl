{{/* The fields that all four kinds have. */}}
{{- define "redis-common.commonSpec" }}
{{- $values := .values }}
{{- $spec := pick $values "env" "priorityClassName" "serviceAccountName" "podManagementPolicy" "hibernate" }}
{{- $_ := set $spec "podSecurityContext" (include "redis-common.podSecurityContext" . | fromJson) }}
{{- $opstree := .sentinel | ternary "quay.io/opstree/redis-sentinel" "quay.io/opstree/redis" }}
{{- $_ := set $spec "kubernetesConfig" (include "redis-common.kubernetesConfig"
  (dict "given" .own "live" .live.kubernetesConfig "opstree" $opstree "password" .password) | fromJson) }}

{{- /* Older Opstree charts took a single sidecar. */}}
{{- if kindIs "slice" $values.sidecars }}
  {{- $_ := set $spec "sidecars" $values.sidecars }}
{{- else if ($values.sidecars).name }}
  {{- $_ := set $spec "sidecars" (list (include "redis-common.compact" $values.sidecars | fromJson)) }}
{{- end }}

{{- if ($values.initContainer).enabled }}
  {{- $_ := required "initContainer.image is needed when initContainer.enabled is true" $values.initContainer.image }}
  {{- $_ := set $spec "initContainer" (include "redis-common.compact" $values.initContainer | fromJson) }}
{{- end }}

{{- if (($values.TLS).secret).secretName }}
  {{- $_ := set $spec "TLS" (include "redis-common.compact" $values.TLS | fromJson) }}
{{- else if ($values.TLS).generate }}
  {{- $_ := set $spec "TLS" (include "redis-common.compact" (pick $values.TLS "generate" "allowPlaintext") | fromJson) }}
{{- end }}

{{- if ($values.networkPolicy).enabled }}
  {{- $_ := set $spec "networkPolicy" (include "redis-common.compact" $values.networkPolicy | fromJson) }}
{{- end }}

{{- if ($values.externalAccess).type }}
  {{- $access := set (deepCopy $values.externalAccess) "annotations" (include "redis-common.texts" $values.externalAccess.annotations | fromJson) }}
  {{- $_ := set $spec "externalAccess" (include "redis-common.compact" $access | fromJson) }}
{{- end }}

{{- if ($values.redisExporter).enabled }}
  {{- $given := $values.redisExporter }}
  {{- $exporter := omit $given "tag" "podMonitor" }}
  {{- $_ := set $exporter "image" (printf "%s:%s" $given.image (include "redis-common.text" $given.tag)) }}
  {{- if ($given.podMonitor).enabled }}
    {{- $labels := include "redis-common.texts" $given.podMonitor.labels | fromJson }}
    {{- $_ := set $exporter "podMonitor" (include "redis-common.compact" (dict "enabled" true "interval" $given.podMonitor.interval "labels" $labels) | fromJson) }}
  {{- end }}
  {{- $_ := set $spec "redisExporter" (include "redis-common.compact" $exporter | fromJson) }}
{{- else if (($values.redisExporter).podMonitor).enabled }}
  {{- fail "redisExporter.podMonitor.enabled needs redisExporter.enabled" }}
{{- end }}
{{- include "redis-common.compact" $spec }}
{{- end }}

{{/*
The values over the Opstree charts' IDs, on which the files of an adopted instance depend. OpenShift refuses those IDs, so
there only an instance that runs with them keeps them. A null removes an ID, or the whole block.
*/}}
{{- define "redis-common.podSecurityContext" }}
{{- $context := dict }}
{{- if kindIs "map" .values.podSecurityContext }}
  {{- $assignsIDs := .root.Capabilities.APIVersions.Has "security.openshift.io/v1" }}
  {{- range list "runAsUser" "fsGroup" }}
    {{- $runsWithIt := eq (int (dig "podSecurityContext" . 0 $.live)) 1000 }}
    {{- if or (not $assignsIDs) $runsWithIt }}{{ $_ := set $context . 1000 }}{{ end }}
  {{- end }}
  {{- range $key, $value := .values.podSecurityContext }}
    {{- if kindIs "invalid" $value }}{{ $_ := unset $context $key }}{{ else }}{{ $_ := set $context $key $value }}{{ end }}
  {{- end }}
{{- end }}
{{- toJson $context }}
{{- end }}

{{/* Takes given (the values), live (the running block), opstree (that chart's repository) and password. */}}
{{- define "redis-common.kubernetesConfig" }}
{{- $config := pick .given "imagePullPolicy" "imagePullSecrets" "resources" "minReadySeconds" "persistentVolumeClaimRetentionPolicy" "ignoreAnnotations" }}
{{- $_ := set $config "image" (include "redis-common.image" (dict "given" .given "live" (.live).image "opstree" .opstree)) }}
{{- $_ := set $config "redisSecret" .password }}
{{- if ne (.given.serviceType | default "ClusterIP") "ClusterIP" }}
  {{- $_ := set $config "service" (dict "serviceType" .given.serviceType) }}
{{- end }}
{{- include "redis-common.compact" $config }}
{{- end }}

{{/* The fields of the kinds that hold data. */}}
{{- define "redis-common.dataSpec" }}
{{- $values := .values }}
{{- $config := pick .own "dynamicConfig" "maxMemoryPercentOfLimit" }}
{{- $_ := set $config "additionalRedisConfig" (include "redis-common.configMapName" .) }}
{{- $acl := dict "persistentVolumeClaim" ($values.acl).persistentVolumeClaim }}
{{- if (($values.acl).secret).secretName }}{{ $_ := set $acl "secret" $values.acl.secret }}{{ end }}
{{- dict
  "redisConfig" (include "redis-common.compact" $config | fromJson)
  "acl" (include "redis-common.compact" $acl | fromJson)
  "restoreFrom" (include "redis-common.compact" $values.restoreFrom | fromJson)
  "storage" $values.storageSpec | toJson }}
{{- end }}

{{/* Takes the values that hold the placement of a set of pods. */}}
{{- define "redis-common.placement" }}
{{- $placement := pick . "affinity" "tolerations" "topologySpreadConstraints" "securityContext" }}
{{- $_ := set $placement "nodeSelector" (include "redis-common.texts" .nodeSelector | fromJson) }}
{{- include "redis-common.compact" $placement }}
{{- end }}

{{/* Takes pdb values. With no block at all, the operator keeps its default budget. A limit of 0 is one. */}}
{{- define "redis-common.pdb" }}
{{- $pdb := dict }}
{{- if (.).enabled }}
  {{- $_ := set $pdb "enabled" true }}
  {{- if not (kindIs "invalid" .maxUnavailable) }}
    {{- $_ := set $pdb "maxUnavailable" .maxUnavailable }}
  {{- else if not (kindIs "invalid" .minAvailable) }}
    {{- $_ := set $pdb "minAvailable" .minAvailable }}
  {{- end }}
{{- else if kindIs "bool" (.).enabled }}
  {{- $_ := set $pdb "enabled" false }}
{{- end }}
{{- toJson $pdb }}
{{- end }}

{{/* Takes the values that hold Sentinel's settings. The API wants text, and YAML reads a bare yes or no as a boolean. */}}
{{- define "redis-common.sentinelSettings" }}
{{- $settings := dict }}
{{- range $key, $value := pick . "quorum" "parallelSyncs" "failoverTimeout" "downAfterMilliseconds" "resolveHostnames" "announceHostnames" "masterGroupName" "redisPort" "additionalSentinelConfig" }}
  {{- if kindIs "bool" $value }}{{ $value = ternary "yes" "no" $value }}{{ end }}
  {{- $_ := set $settings $key (include "redis-common.text" $value) }}
{{- end }}
{{- include "redis-common.compact" $settings }}
{{- end }}

{{/* The password of embedded Sentinels, which is the servers' unless the values say otherwise. */}}
{{- define "redis-common.sentinelPassword" }}
{{- include "redis-common.password" (dict "given" .values.sentinel.redisSecret "live" .live.sentinel "default" .password "name" .name) }}
{{- end }}
