apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: move-in-bitnami-standalone
  labels: {length: long}
spec:
  description: A move from a Bitnami standalone is given up and then made, and loses no acknowledged write.
  steps:
    - name: Follow the page
      try:
        - script:
            timeout: 10m
            content: |
              . ./move.sh
              open_page move-in.md
              old_redis bitnami.yaml bitnami-master.yaml
              copy_from old-redis-master-0 old-redis-master old-redis redis-password
              follow stop refuse-writes give-up
              nothing_lost old-redis-master
              follow replication wait
              cut_over
---
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: move-in-bitnami-replication
  labels: {length: long}
spec:
  description: A move from a Bitnami replication and back loses no acknowledged write.
  steps:
    - name: Follow the page
      try:
        - script:
            timeout: 10m
            content: |
              . ./move.sh
              open_page move-in.md
              old_redis bitnami.yaml bitnami-master.yaml bitnami-replicas.yaml
              copy_from old-redis-master-0 old-redis-master old-redis redis-password
              cut_over
              follow stop back-login copy-back compare
              start_app old-redis-master old-redis redis-password
              nothing_lost old-redis-master
              eventually 1 cli old-redis-replicas-0 sismember writes "$(in_app tail -n 1 /ledger/acknowledged)"
---
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: move-in-bitnami-sentinel
  labels: {length: long}
spec:
  description: A move from a Bitnami release with Sentinel and back loses no acknowledged write, and the old Sentinels leave the copy alone.
  steps:
    - name: Follow the page
      try:
        - script:
            timeout: 10m
            content: |
              . ./move.sh
              open_page move-in.md
              old_redis bitnami.yaml bitnami-sentinel.yaml
              follow ask-sentinel
              copy_from old-redis-node-0 old-redis-node-0.old-redis-headless old-redis redis-password
              follow sentinels
              cut_over
              sentinels_agree shop shop-s mymaster
              unnoticed old-redis-node-0 2
              expect 'OK 3 usable .*' old_sentinel old-redis-node-0 ckquorum mymaster

              follow stop remove-sentinels hold-sentinels back-login copy-back compare release-sentinels
              start_app old-redis-node-0.old-redis-headless old-redis redis-password
              nothing_lost old-redis-node-0.old-redis-headless
              eventually 'OK 3 usable .*' old_sentinel old-redis-node-0 ckquorum mymaster
              expect old-3c9d71 cli old-redis-node-0 config get masterauth
              follow ask-sentinel
---
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: move-in-spotahome
  labels: {length: long}
spec:
  description: A move from a RedisFailover loses no acknowledged write, and the old Sentinels leave the copy alone.
  steps:
    - name: Follow the page
      try:
        - script:
            timeout: 10m
            content: |
              . ./move.sh
              open_page move-in.md
              old_redis spotahome.yaml
              join_spotahome_pods
              follow primary-service
              copy_from rfr-old-0 rfrm-old redis-auth password
              cut_over
              unnoticed deployment/rfs-old 1
