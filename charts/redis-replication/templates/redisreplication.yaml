{{- $i := dict "root" . "kind" "RedisReplication" "key" "redisReplication" }}
{{- include "redis-common.load" $i }}
{{- $spec := merge (pick $i.own "clusterSize" "livenessProbe" "readinessProbe")
  (include "redis-common.dataSpec" $i | fromJson) (include "redis-common.placement" $i.values | fromJson) }}
{{- $_ := set $spec "pdb" (include "redis-common.pdb" $i.values.pdb | fromJson) }}
{{- $_ := set $spec "failover" (include "redis-common.compact" $i.values.failover | fromJson) }}
{{- $_ := set $spec "durability" $i.values.durability }}
{{- $_ := set $spec "promotionToken" $i.values.promotionToken }}
{{- if $i.values.replicaOf }}
  {{- $_ := required "replicaOf.host is needed" $i.values.replicaOf.host }}
  {{- $_ := set $spec "replicaOf" $i.values.replicaOf }}
{{- end }}

{{- if ($i.values.sentinel).enabled }}
  {{- $given := $i.values.sentinel }}
  {{- $password := include "redis-common.sentinelPassword" $i | fromJson }}
  {{- $_ := set $spec "sentinel" (merge
    (include "redis-common.compact" (pick $given "size" "podSecurityContext" "priorityClassName" "terminationGracePeriodSeconds" "serviceAccountName") | fromJson)
    (include "redis-common.kubernetesConfig" (dict "given" $given "live" $i.live.sentinel "opstree" "quay.io/opstree/redis-sentinel" "password" $password) | fromJson)
    (include "redis-common.sentinelSettings" $given | fromJson)
    (include "redis-common.placement" $given | fromJson)) }}
{{- end }}
{{- $_ := set $i "spec" $spec }}
{{ include "redis-common.manifests" $i }}
