{{- $role := dict "root" . "role" "coordinator" "store" "read" "ports" (dict "grpc" 12791) }}
{{- $_ := set $role "env" (dict "PITVIPER_WORKERS" (printf "%s-worker" (include "pitviper.name" .))) }}
{{- with .Values.coordinator }}
  {{- $_ := set $role "args" (list (printf "--replicas=%d" (int .shardReplicas)) (printf "--shard-by=%s" .shardBy)) }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "pitviper.metadata" $role | nindent 2 }}
spec:
  # Gateways may go on seeing the old addresses for as long as DNS caches them.
  minReadySeconds: 30
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- include "pitviper.role" $role | nindent 2 }}
---
{{ include "pitviper.headless" $role }}
