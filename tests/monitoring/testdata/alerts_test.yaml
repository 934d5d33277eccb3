# For "promtool test rules". Each alert is shown to stay quiet, and to fire.
rule_files: [../../../charts/redis-operator/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: the operator goes away
    interval: 1m
    input_series:
      - series: 'controller_runtime_reconcile_total{controller="redisreplication", result="success"}'
        values: 1+0x20 stale
    alert_rule_test:
      - {alertname: RedisOperatorAbsent, eval_time: 20m}
      - {alertname: RedisOperatorAbsent, eval_time: 30m}
      - alertname: RedisOperatorAbsent
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: warning, controller: redisreplication}
            exp_annotations:
              summary: No Redis operator leads or is scraped, so instances may not be healed and their alerts cannot fire.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisoperatorabsent
  - name: a failover is no outage, and a new operator pod resets no clock
    interval: 1m
    input_series:
      - series: 'redis_operator_instance_has_primary{namespace="shop", kind="RedisReplication", name="cart", pod="old"}'
        values: 1 0 1 1 0 0 stale
      - series: 'redis_operator_instance_has_primary{namespace="shop", kind="RedisReplication", name="cart", pod="new"}'
        values: _x6 0 0
    alert_rule_test:
      - {alertname: RedisNoPrimary, eval_time: 1m}
      - {alertname: RedisNoPrimary, eval_time: 3m}
      - {alertname: RedisNoPrimary, eval_time: 5m}
      - alertname: RedisNoPrimary
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, kind: RedisReplication, name: cart}
            exp_annotations:
              summary: RedisReplication shop/cart lacks a primary, so writes fail.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisnoprimary
  - name: lost data is reported at once
    interval: 1m
    input_series:
      - series: 'redis_operator_instance_data_lost{namespace="shop", kind="RedisReplication", name="cart"}'
        values: 0 0 1
    alert_rule_test:
      - {alertname: RedisDataLost, eval_time: 1m}
      - alertname: RedisDataLost
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, kind: RedisReplication, name: cart}
            exp_annotations:
              summary: RedisReplication shop/cart had no copy of its data left, and started empty.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisdatalost
  - name: a stall that lasts
    interval: 1m
    input_series:
      - series: 'redis_operator_instance_stalled{namespace="shop", kind="RedisReplication", name="cart"}'
        values: 0 1+0x10
    alert_rule_test:
      - {alertname: RedisStalled, eval_time: 5m}
      - alertname: RedisStalled
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, kind: RedisReplication, name: cart}
            exp_annotations:
              summary: RedisReplication shop/cart needs a person. Its Stalled condition says why.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisstalled
  - name: only a reshard that moves is excused
    interval: 1m
    input_series:
      - series: 'redis_operator_instance_ready{namespace="shop", kind="RedisReplication", name="cart"}'
        values: 0+0x40
      - series: 'redis_operator_instance_ready{namespace="shop", kind="RedisCluster", name="moving"}'
        values: 0+0x40
      - series: 'redis_operator_reshard_slots_left{namespace="shop", kind="RedisCluster", name="moving"}'
        values: 4000-10x40
      - series: 'redis_operator_instance_ready{namespace="shop", kind="RedisCluster", name="stuck"}'
        values: 0+0x40
      - series: 'redis_operator_reshard_slots_left{namespace="shop", kind="RedisCluster", name="stuck"}'
        values: 4000 3000+0x39
    alert_rule_test:
      - {alertname: RedisNotReady, eval_time: 14m}
      - alertname: RedisNotReady
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, kind: RedisReplication, name: cart}
            exp_annotations:
              summary: RedisReplication shop/cart is not ready. Its Ready condition says why.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisnotready
          - exp_labels: {severity: warning, namespace: shop, kind: RedisCluster, name: stuck}
            exp_annotations:
              summary: RedisCluster shop/stuck is not ready. Its Ready condition says why.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisnotready
  - name: the third failover in half an hour
    interval: 1m
    input_series:
      - series: 'redis_operator_failovers_total{namespace="shop", kind="RedisReplication", name="cart"}'
        values: 0+0x30 1+0x4 2+0x4 3+0x40
    alert_rule_test:
      - {alertname: RedisFailingOverOften, eval_time: 40m}
      - {alertname: RedisFailingOverOften, eval_time: 75m}
      - alertname: RedisFailingOverOften
        eval_time: 42m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, kind: RedisReplication, name: cart}
            exp_annotations:
              summary: RedisReplication shop/cart keeps losing its primary.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisfailingoveroften
  - name: lag in bytes or in time
    interval: 1m
    input_series:
      - series: 'redis_operator_replica_lag_bytes{namespace="shop", kind="RedisReplication", name="cart", replica="cart-1"}'
        values: 0 100000000+0x10
      - series: 'redis_operator_replica_lag_seconds{namespace="shop", kind="RedisReplication", name="cart", replica="cart-2"}'
        values: 1 20+0x10
      - series: 'redis_operator_replica_lag_bytes{namespace="shop", kind="RedisReplication", name="cart", replica="cart-3"}'
        values: 5000+0x11
      - series: 'redis_operator_replica_lag_seconds{namespace="shop", kind="RedisReplication", name="cart", replica="cart-3"}'
        values: 1+0x11
    alert_rule_test:
      - {alertname: RedisReplicaLagging, eval_time: 5m}
      - alertname: RedisReplicaLagging
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, kind: RedisReplication, name: cart, replica: cart-1}
            exp_annotations:
              summary: shop/cart-1 is behind its primary, so a failover could lose writes.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisreplicalagging
          - exp_labels: {severity: warning, namespace: shop, kind: RedisReplication, name: cart, replica: cart-2}
            exp_annotations:
              summary: shop/cart-2 is behind its primary, so a failover could lose writes.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisreplicalagging
  - name: a certificate enters its last week and is renewed
    interval: 1m
    input_series:
      - series: 'redis_operator_certificate_expiration_timestamp_seconds{namespace="shop", kind="RedisReplication", name="cart"}'
        values: 605400+0x30 7776000
    alert_rule_test:
      - {alertname: RedisCertificateExpiring, eval_time: 20m}
      - {alertname: RedisCertificateExpiring, eval_time: 31m}
      - alertname: RedisCertificateExpiring
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, kind: RedisReplication, name: cart}
            exp_annotations:
              summary: The certificate of RedisReplication shop/cart has less than a week left.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#rediscertificateexpiring
  - name: a daily backup is missed, and then made
    interval: 1m
    input_series:
      - series: 'redis_operator_backup_last_success_timestamp_seconds{namespace="shop", schedule="daily"}'
        values: 60+0x1600 96060
    alert_rule_test:
      - {alertname: RedisBackupTooOld, eval_time: 25h}
      - {alertname: RedisBackupTooOld, eval_time: 1601m}
      - alertname: RedisBackupTooOld
        eval_time: 1590m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, schedule: daily}
            exp_annotations:
              summary: RedisBackupSchedule shop/daily has no recent backup.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisbackuptooold
  - name: a backup fails its verification, and the next one passes
    interval: 1m
    input_series:
      - series: 'redis_operator_backup_verification_failed{namespace="shop", schedule="daily"}'
        values: 0x9 1x9 0x9
      - series: 'redis_operator_backup_verification_failed{namespace="shop", schedule="sound"}'
        values: 0x29
    alert_rule_test:
      - {alertname: RedisBackupVerificationFailed, eval_time: 5m}
      - {alertname: RedisBackupVerificationFailed, eval_time: 25m}
      - alertname: RedisBackupVerificationFailed
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, schedule: daily}
            exp_annotations:
              summary: The latest backup of RedisBackupSchedule shop/daily did not pass its verification.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisbackupverificationfailed
  - name: an archive that stops, and one that has had a gap
    interval: 1m
    input_series:
      - series: 'redis_operator_archive_lag_seconds{namespace="shop", schedule="stopped"}'
        values: 5+60x90
      - series: 'redis_operator_archive_lag_seconds{namespace="shop", schedule="resumed"}'
        values: 5 65 125 5+0x90
      - series: 'redis_operator_archive_last_gap_timestamp_seconds{namespace="shop", schedule="resumed"}'
        values: _ _ _ 170+0x90
    alert_rule_test:
      - alertname: RedisArchiveLagging
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, schedule: stopped}
            exp_annotations:
              summary: The archive of RedisBackupSchedule shop/stopped cannot restore the last minutes.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisarchivelagging
      - alertname: RedisArchiveHasGap
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: info, namespace: shop, schedule: resumed}
            exp_annotations:
              summary: The archive of RedisBackupSchedule shop/resumed has a gap within the last hour.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redisarchivehasgap
      - {alertname: RedisArchiveHasGap, eval_time: 70m, exp_alerts: []}
  - name: a full store, but not a full cache or a server with no limit
    interval: 1m
    input_series:
      - series: 'redis_memory_used_bytes{namespace="shop", pod="store-0"}'
        values: 95+0x20
      - series: 'redis_memory_max_bytes{namespace="shop", pod="store-0"}'
        values: 100+0x20
      - series: 'redis_evicted_keys_total{namespace="shop", pod="store-0"}'
        values: 0+0x20
      - series: 'redis_memory_used_bytes{namespace="shop", pod="cache-0"}'
        values: 99+0x20
      - series: 'redis_memory_max_bytes{namespace="shop", pod="cache-0"}'
        values: 100+0x20
      - series: 'redis_evicted_keys_total{namespace="shop", pod="cache-0"}'
        values: 0+5x20
      - series: 'redis_memory_used_bytes{namespace="shop", pod="roomy-0"}'
        values: 50+0x20
      - series: 'redis_memory_max_bytes{namespace="shop", pod="roomy-0"}'
        values: 100+0x20
      - series: 'redis_evicted_keys_total{namespace="shop", pod="roomy-0"}'
        values: 0+0x20
      - series: 'redis_memory_used_bytes{namespace="shop", pod="unlimited-0"}'
        values: 95+0x20
      - series: 'redis_memory_max_bytes{namespace="shop", pod="unlimited-0"}'
        values: 0+0x20
      - series: 'redis_evicted_keys_total{namespace="shop", pod="unlimited-0"}'
        values: 0+0x20
    alert_rule_test:
      - {alertname: RedisMemoryNearlyFull, eval_time: 9m}
      - alertname: RedisMemoryNearlyFull
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, pod: store-0}
            exp_annotations:
              summary: shop/store-0 is close to maxmemory and evicts nothing, so writes may soon fail.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#redismemorynearlyfull
  - name: either kind of file cannot be written
    interval: 1m
    input_series:
      - series: 'redis_aof_last_write_status{namespace="shop", pod="cart-0"}'
        values: 1 0 0 0
      - series: 'redis_rdb_last_bgsave_status{namespace="shop", pod="cart-1"}'
        values: 1 0 0 0
      - series: 'redis_aof_last_write_status{namespace="shop", pod="cart-2"}'
        values: 1 1 1 1
    alert_rule_test:
      - {alertname: RedisCannotPersist, eval_time: 2m}
      - alertname: RedisCannotPersist
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, pod: cart-0}
            exp_annotations:
              summary: shop/cart-0 cannot write to its volume.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#rediscannotpersist
          - exp_labels: {severity: critical, namespace: shop, pod: cart-1}
            exp_annotations:
              summary: shop/cart-1 cannot write to its volume.
              runbook_url: https://github.com/redis-operator/redis-operator/blob/main/docs/alerts.md#rediscannotpersist
