{{- $role := dict "root" . "role" "worker" "store" "read" "ports" (dict "grpc" 12792) }}
{{- /* Shards are placed by name, so a pod that comes back gets the same ones. */}}
{{- $_ := set $role "env" (dict "PITVIPER_WORKER_NAME" (dict "fieldRef" (dict "fieldPath" "metadata.name"))) -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "pitviper.metadata" $role | nindent 2 }}
spec:
  serviceName: {{ include "pitviper.name" . }}-worker
  podManagementPolicy: Parallel
  minReadySeconds: {{ .Values.worker.minReadySeconds }}
  {{- include "pitviper.role" $role | nindent 2 }}
  {{- if .Values.worker.persistentCache }}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  volumeClaimTemplates:
    - metadata:
        name: cache
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.worker.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.worker.cacheGiB }}Gi
  {{- end }}
---
{{ include "pitviper.headless" $role }}
