apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "pitviper.metadata" (dict "root" . "suffix" "store") | nindent 2 }}
data:
  PITVIPER_STORE: {{ .Values.store.url | default "/var/lib/pitviper" | quote }}
  {{- with .Values.store.endpoint }}
  AWS_ENDPOINT_URL: {{ quote . }}
  {{- end }}
  {{- with .Values.store.region }}
  AWS_REGION: {{ quote . }}
  {{- end }}

{{- $given := dict }}
{{- range $entry, $secret := .Values.secrets }}
  {{- with $secret.value }}{{ $_ := set $given $entry (b64enc .) }}{{ end }}
{{- end }}
{{- with $given }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "pitviper.metadata" (dict "root" $) | nindent 2 }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}

{{- if not .Values.serviceAccount.name }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "pitviper.metadata" (dict "root" . "annotations" .Values.serviceAccount.annotations) | nindent 2 }}
automountServiceAccountToken: false
{{- end }}
