{{- $i := dict "root" . "kind" "RedisCluster" "key" "redisCluster" }}
{{- include "redis-common.load" $i }}
{{- $spec := merge (pick $i.own "clusterSize" "clusterVersion" "persistenceEnabled") (include "redis-common.dataSpec" $i | fromJson) }}
{{- $_ := set $spec "failover" (include "redis-common.compact" $i.values.failover | fromJson) }}
{{- if and $spec.storage (not $i.own.persistenceEnabled) }}{{ $_ := unset $spec.storage "volumeClaimTemplate" }}{{ end }}
{{- if and $spec.storage (not $spec.storage.nodeConfVolume) }}{{ $_ := unset $spec.storage "nodeConfVolumeClaimTemplate" }}{{ end }}

{{- range $key, $field := dict "leader" "redisLeader" "follower" "redisFollower" }}
  {{- $given := get $i.own $key | default dict }}
  {{- $role := merge (pick $given "replicas" "livenessProbe" "readinessProbe") (include "redis-common.placement" $given | fromJson) }}
  {{- $_ := set $role "pdb" (include "redis-common.pdb" $given.pdb | fromJson) }}
  {{- /* The Opstree chart's default of 3 overrode clusterSize. Dropping it would reshard a Cluster that nobody resized. */}}
  {{- $size := int $i.own.clusterSize }}
  {{- if and (kindIs "invalid" $given.replicas) (ne $size 3) (eq $size (int $i.live.clusterSize)) (eq (int (dig $field "replicas" 0 $i.live)) 3) }}
    {{- $_ := set $role "replicas" 3 }}
  {{- end }}
  {{- $_ := set $spec $field (include "redis-common.compact" $role | fromJson) }}
{{- end }}

{{- /* A client that comes in through externalService is redirected to single nodes, which it must be able to reach too. */}}
{{- $entry := $i.values.externalService | default dict }}
{{- $hasNodeAddresses := or ($i.values.externalAccess).type (eq (toString $i.own.serviceType) "NodePort") }}
{{- if and $entry.enabled (has $entry.serviceType (list "LoadBalancer" "NodePort")) (not $hasNodeAddresses) }}
  {{- /* Those annotations can say that the load balancer is internal. They can also name one address, which the nodes cannot share. */}}
  {{- if and $entry.annotations (eq $entry.serviceType "LoadBalancer") }}
    {{- fail "externalService needs a load balancer for each node too: set externalAccess.type, and in externalAccess.annotations those that suit them all" }}
  {{- end }}
  {{- $_ := set $i.values "externalAccess" (set ($i.values.externalAccess | default dict) "type" $entry.serviceType) }}
{{- end }}
{{- $_ := set $i "spec" $spec }}
{{ include "redis-common.manifests" $i }}
