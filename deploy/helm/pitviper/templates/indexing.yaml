{{- range $key, $collection := .Values.collections }}
{{- $photos := include "pitviper.photos" (dict "key" $key "collection" $collection) | fromYaml }}
{{- $args := list "index" $photos.path (printf "--name=%s" ($collection.name | default $key)) (printf "--processes=%d" (int $.Values.indexer.processes)) }}
{{- $job := dict "root" $ "role" "indexer" "suffix" (printf "index-%s" $key) "settings" $.Values.indexer "store" "write" }}
{{- $_ := merge $job (dict "args" (concat $args ($collection.extraArgs | default list)) "volumes" (list $photos)) }}
---
{{ include "pitviper.job" $job }}
{{- with $collection.schedule }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "pitviper.metadata" $job | nindent 2 }}
spec:
  schedule: {{ quote . }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      {{- include "pitviper.jobSpec" $job | nindent 6 }}
{{- end }}
{{- end }}
