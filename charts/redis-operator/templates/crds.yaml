{{- /* Templates, because Helm never upgrades what is in crds/. Deleting a CRD deletes every instance, hence "keep". */}}
{{- if .Values.crds.enabled }}
{{- range $path, $_ := .Files.Glob "generated/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- $_ := set $crd.metadata "annotations" (merge $keep ($crd.metadata.annotations | default dict)) }}
{{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $crd.metadata.name }}
  {{- /* The Opstree operator's CRDs may list v1beta1 as stored, and it then has to stay among the versions. */}}
  {{- if has "v1beta1" .status.storedVersions }}
    {{- $schema := dict "openAPIV3Schema" (dict "type" "object" "x-kubernetes-preserve-unknown-fields" true) }}
    {{- $_ := set $crd.spec "versions" (append $crd.spec.versions (dict "name" "v1beta1" "served" false "storage" false "schema" $schema)) }}
  {{- end }}
  {{- /* An apply cannot remove what others own of a conversion webhook, and half of one is invalid. One served version never calls it. */}}
  {{- if .spec.conversion.webhook }}
    {{- $_ := set $crd.spec "conversion" .spec.conversion }}
  {{- end }}
{{- end }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
