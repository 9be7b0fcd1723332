{{/* Names and labels. A template that is not given the root takes a dict with `root` and `role`. */}}

{{- define "pitviper.name" -}}
{{- ternary .Release.Name (printf "%s-pitviper" .Release.Name) (contains "pitviper" .Release.Name) -}}
{{- end }}

{{- define "pitviper.selector" -}}
app.kubernetes.io/name: pitviper
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- with .role }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{/* `suffix` follows the release's name, and is the role by default. */}}
{{- define "pitviper.metadata" -}}
name: {{ include "pitviper.name" .root }}{{ with .suffix | default .role }}-{{ . }}{{ end }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "pitviper.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
  helm.sh/chart: {{ printf "%s-%s" .root.Chart.Name .root.Chart.Version | replace "+" "_" }}
{{- with .annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "pitviper.publicUrl" -}}
{{- $values := .Values -}}
{{- if $values.publicUrl -}}
{{ $values.publicUrl }}
{{- else if $values.ingress.host -}}
http{{ if $values.ingress.tlsSecret }}s{{ end }}://{{ $values.ingress.host }}
{{- else -}}
http{{ if $values.tls.gatewaySecret }}s{{ end }}://127.0.0.1:8080
{{- end -}}
{{- end }}

{{/* The Secret whose certificate a role presents, if any. */}}
{{- define "pitviper.certificate" -}}
{{- ternary .root.Values.tls.gatewaySecret .root.Values.tls.clusterSecret (eq .role "gateway") -}}
{{- end }}
