# A Prometheus rule file. Aggregating drops the operator's pod, so that its restart resets no alert's clock.
groups:
  - name: redis-operator
    rules:
      - alert: RedisOperatorAbsent
        expr: absent(controller_runtime_reconcile_total{controller="redisreplication"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No Redis operator leads or is scraped, so instances may not be healed and their alerts cannot fire.
          runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisoperatorabsent
      - alert: RedisNoPrimary
        expr: max by (namespace, kind, name) (redis_operator_instance_has_primary) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} lacks a primary, so writes fail."
          runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisnoprimary
      - alert: RedisDataLost
        expr: max by (namespace, kind, name) (redis_operator_instance_data_lost) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} had no copy of its data left, and started empty."
          runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisdatalost
      - alert: RedisStalled
        expr: max by (namespace, kind, name) (redis_operator_instance_stalled) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} needs a person. Its Stalled condition says why."
          runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisstalled
      - alert: RedisNotReady
        # A reshard that still moves slots may take as long as it needs.
        expr: |
          max by (namespace, kind, name) (redis_operator_instance_ready) == 0
          unless max by (namespace, kind, name) (changes(redis_operator_reshard_slots_left[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is not ready. Its Ready condition says why."
          runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisnotready
      - alert: RedisFailingOverOften
        expr: round(sum by (namespace, kind, name) (increase(redis_operator_failovers_total[30m]))) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} keeps losing its primary."
          runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisfailingoveroften
      - alert: RedisReplicaLagging
        expr: |
          max by (namespace, kind, name, replica) (redis_operator_replica_lag_bytes) > 64 * 1024 * 1024
          or max by (namespace, kind, name, replica) (redis_operator_replica_lag_seconds) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.replica }} is behind its primary, so a failover could lose writes."
          runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisreplicalagging
      - alert: RedisCertificateExpiring
        expr: max by (namespace, kind, name) (redis_operator_certificate_expiration_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has less than a week left."
          runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#rediscertificateexpiring
      - alert: RedisBackupTooOld
        expr: time() - max by (namespace, schedule) (redis_operator_backup_last_success_timestamp_seconds) > 26 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "RedisBackupSchedule {{ $labels.namespace }}/{{ $labels.schedule }} has no recent backup."
          runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisbackuptooold
      - alert: RedisBackupVerificationFailed
        expr: max by (namespace, schedule) (redis_operator_backup_verification_failed) == 1
        labels: {severity: warning}
        annotations:
          summary: "The latest backup of RedisBackupSchedule {{ $labels.namespace }}/{{ $labels.schedule }} did not pass its verification."
          runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisbackupverificationfailed
      - alert: RedisArchiveLagging
        expr: max by (namespace, schedule) (redis_operator_archive_lag_seconds) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The archive of RedisBackupSchedule {{ $labels.namespace }}/{{ $labels.schedule }} cannot restore the last minutes."
          runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisarchivelagging
      - alert: RedisArchiveHasGap
        expr: time() - max by (namespace, schedule) (redis_operator_archive_last_gap_timestamp_seconds) < 3600
        labels: {severity: info}
        annotations:
          summary: "The archive of RedisBackupSchedule {{ $labels.namespace }}/{{ $labels.schedule }} has a gap within the last hour."
          runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisarchivehasgap
  - name: redis-exporter
    rules:
      - alert: RedisMemoryNearlyFull
        # A cache that evicts is meant to be full.
        expr: |
          max by (namespace, pod) (redis_memory_used_bytes / (redis_memory_max_bytes > 0)) > 0.9
          unless max by (namespace, pod) (increase(redis_evicted_keys_total[1h])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} is close to maxmemory and evicts nothing, so writes may soon fail."
          runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redismemorynearlyfull
      - alert: RedisCannotPersist
        expr: |
          min by (namespace, pod) (redis_aof_last_write_status) == 0
          or min by (namespace, pod) (redis_rdb_last_bgsave_status) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} cannot write to its volume."
          runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#rediscannotpersist
