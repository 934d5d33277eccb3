apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: sites
  labels: {length: long}
spec:
  description: The runbooks of docs/sites.md. A switch loses no write and needs no full sync, and a lost site keeps its writes.
  steps:
    - name: A primary site and its standby
      try:
        - apply:
            resource: {apiVersion: v1, kind: Namespace, metadata: {name: "(join('-', [$namespace, 'west']))"}}
        - script: {content: . ./sites.sh; create_sites}
    - name: Switch sites and back under load
      try:
        - script:
            content: |
              . ./sites.sh
              start_writers
              before=$(full_syncs)
              switch_sites "$EAST" "$WEST"
              switch_sites "$WEST" "$EAST"
              check_writes "$EAST"
              expect "$before" full_syncs
              for site in "$EAST" "$WEST"; do at "$site" expect ' *' condition "$SITE" DataSetAside; done
    - name: A site is lost whose standby has every write, and returns as a standby
      try:
        - script:
            content: |
              . ./sites.sh
              change 'hibernate: true'
              eventually '' pods app=sessions
              at "$WEST" force_promotion
              follow "$WEST" 'hibernate: false,'
              settled "$WEST" "$EAST"
              switch_sites "$WEST" "$EAST"
              for site in "$EAST" "$WEST"; do at "$site" expect ' *' condition "$SITE" DataSetAside; done
    - name: Mistakes and failures on the way
      try:
        - script:
            content: |
              . ./sites.sh
              start_writers
              stale=$(field "$SITE" .spec.promotionToken)
              follow "$EAST"
              eventually 'True ImportRefused .*stays the primary.*own pods.*' condition "$SITE" Stalled
              expect OK on_primary set key value

              follow "$WEST"
              token=$(await_token)
              eventually 'False Importing .*both sites are standbys.*' condition "$SITE" Ready
              promote "$token"
              eventually "True PromotionRefused .*own token.*" condition "$SITE" Stalled
              follow "$WEST"
              at "$WEST" change 'replicaOf: null, promotionToken: null'
              at "$WEST" eventually 'True PromotionRefused .*needs a token.*' condition "$SITE" Stalled
              at "$WEST" promote "$stale"
              at "$WEST" eventually 'True PromotionRefused .*earlier switch.*' condition "$SITE" Stalled

              for site in "$EAST" "$WEST"; do
                old=$(at "$site" primary sessions)
                at "$site" k delete pod "$old"
                at "$site" eventually moved primary_moved sessions "$old"
              done
              expect "$token" await_token
              at "$WEST" promote "$token"
              settled "$WEST" "$EAST"
              at "$WEST" delete_primary sessions
              settled "$WEST" "$EAST"
              switch_sites "$WEST" "$EAST"
              check_writes "$EAST"
    - name: A site is lost, and returns with a write that the other lacks
      try:
        - script:
            content: |
              . ./sites.sh
              k create service clusterip cut --tcp 6379
              at "$WEST" change "replicaOf: {host: cut.$EAST}"
              at "$WEST" eventually false field "$SITE" .status.replicaOf.linkUp
              expect OK on_primary set unreplicated only-in-east
              change 'hibernate: true'
              eventually '' pods app=sessions

              at "$WEST" force_promotion
              at "$WEST" expect OK on_primary set after only-in-west
              at "$WEST" expect value on_primary get key
              at "$WEST" ready "$SITE"

              change 'hibernate: false'
              eventually OK on_primary set late also-only-in-east
              follow "$WEST"
              eventually 'True SourceDiverged .*keeps its copy.*' condition "$SITE" Stalled
              expect 'READONLY .*' on_primary set key value
              expect only-in-east on_primary get unreplicated
              holder=$(primary sessions)
              k annotate "$SITE" "$(condition "$SITE" Stalled | grep -o 'redis.opstreelabs.in/accept-source=[0-9a-f]*')"
              settled "$WEST" "$EAST"
              expect only-in-west on_primary get after
              expect "True DataSetAside .*$holder.*" condition "$SITE" DataSetAside
              expect also-only-in-east k exec "$holder" -- sh -c 'cat /data/set-aside-*/appendonlydir/*.aof | tr -d "\r"'
