{{- range $name := list "gateway" "coordinator" "worker" }}
{{- $role := dict "root" $ "role" $name }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "pitviper.metadata" $role | nindent 2 }}
spec:
  maxUnavailable: 1
  # A pod that waits for another role serves nobody, and must not hold up a node's draining.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "pitviper.selector" $role | nindent 6 }}
{{- end }}
