{{/* Takes an instance with service and port, where clients connect, and about, a sentence on that. */}}
{{- define "redis-common.notes" }}
{{- $namespace := .root.Release.Namespace }}
{{- $host := printf "%s.%s.svc" .service $namespace -}}
Wait until it is ready:

  kubectl -n {{ $namespace }} wait --for=condition=Ready --timeout=5m {{ lower .kind }}/{{ .name }}

Clients connect to {{ $host }}:{{ .port }}. {{ .about }}
{{- with .password }}

Read the password:

  kubectl -n {{ $namespace }} get secret {{ .name }} -o go-template='{{ printf "{{index .data %q | base64decode}}" .key }}'
{{- else }}

WARNING: there is no password, so every pod in the cluster can use it.
To add one, upgrade with --set {{ .key }}.redisSecret.generate=true, and give it to the clients.
{{- end }}

Try it:

  kubectl -n {{ $namespace }} exec {{ .pod }} -- redis-cli -h {{ .service }} -p {{ .port }}
{{- if or (.values.TLS).generate ((.values.TLS).secret).secretName }} --tls --insecure --cert /tls/{{ .values.TLS.cert | default "tls.crt" }} --key /tls/{{ .values.TLS.key | default "tls.key" }}{{ end }} ping
{{- if and (.values.serviceMonitor).enabled (not (.values.redisExporter).enabled) }}

WARNING: serviceMonitor.enabled has no effect without redisExporter.enabled.
{{- end }}
{{- if not .sentinel }}
{{- $storage := .values.storageSpec | default dict }}
{{- $deletes := or (eq (toString $storage.keepAfterDelete) "false")
  (and (not $storage.keepAfterDelete) (eq (toString (.own.persistentVolumeClaimRetentionPolicy).whenDeleted) "Delete")) }}

{{ if or (not $storage.volumeClaimTemplate) (eq (toString .own.persistenceEnabled) "false") -}}
There is no data volume, so the data goes with the pods.
{{- else if $deletes -}}
Uninstalling DELETES the volumes and their data.
{{- else -}}
Uninstalling keeps the volumes{{ if .password.generate }} and the password{{ end }}. Installing again under the same name brings the data back.
{{- end }}
{{- end }}
{{- with .ignored }}

WARNING: the chart does not know these values, and ignored them. Check their spelling, or remove them:
{{ range . }}
  {{ . }}
{{- end }}
{{- end }}
{{- end }}
