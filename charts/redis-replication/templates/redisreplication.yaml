{{- $i := dict "root" . "kind" "RedisReplication" "key" "redisReplication" "own" .Values.redisReplication }}
{{- include "redis-common.load" $i }}
{{- $spec := merge (pick $i.own "clusterSize" "livenessProbe" "readinessProbe")
  (include "redis-common.dataSpec" $i | fromJson) (include "redis-common.placement" .Values | fromJson) }}
{{- $_ := set $spec "pdb" (include "redis-common.pdb" .Values.pdb | fromJson) }}
{{- if .Values.replicaOf }}
  {{- $_ := required "replicaOf.host is needed" .Values.replicaOf.host }}
  {{- $_ := set $spec "replicaOf" .Values.replicaOf }}
{{- end }}

{{- if (.Values.sentinel).enabled }}
  {{- $given := .Values.sentinel }}
  {{- $password := include "redis-common.sentinelPassword" $i | fromJson }}
  {{- $_ := set $spec "sentinel" (merge
    (include "redis-common.compact" (pick $given "size" "podSecurityContext" "priorityClassName" "terminationGracePeriodSeconds" "serviceAccountName") | fromJson)
    (include "redis-common.kubernetesConfig" (dict "given" $given "live" $i.live.sentinel "opstree" "quay.io/opstree/redis-sentinel" "password" $password) | fromJson)
    (include "redis-common.sentinelSettings" $given | fromJson)
    (include "redis-common.placement" $given | fromJson)) }}
{{- end }}
{{- $_ := set $i "spec" $spec }}
{{ include "redis-common.manifests" $i }}
