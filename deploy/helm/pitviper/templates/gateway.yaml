{{- $role := dict "root" . "role" "gateway" "store" "write" "ports" (dict "http" 8080 "mrml" 12789) }}
{{- $env := dict "PITVIPER_COORDINATORS" (printf "%s-coordinator" (include "pitviper.name" .)) }}
{{- $_ := set $env "PITVIPER_PUBLIC_URL" (include "pitviper.publicUrl" .) }}
{{- if .Values.public }}{{ $_ := set $env "PITVIPER_PUBLIC" "true" }}{{ end }}
{{- $volumes := list }}
{{- range $key, $collection := .Values.collections }}
  {{- if $collection.originals }}
    {{- $volumes = append $volumes (include "pitviper.photos" (dict "key" $key "collection" $collection) | fromYaml) }}
  {{- end }}
{{- end }}
{{- $secrets := dict "PITVIPER_DATABASE" "databaseUrl" }}
{{- with .Values.secrets.engines }}
  {{- if or .value .existingSecret }}{{ $_ := set $secrets "PITVIPER_ENGINE" "engines" }}{{ end }}
{{- end }}
{{- $_ := merge $role (dict "env" $env "volumes" $volumes "secrets" $secrets) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "pitviper.metadata" $role | nindent 2 }}
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- include "pitviper.role" $role | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "pitviper.metadata" (dict "root" . "role" "gateway" "annotations" .Values.service.annotations) | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  {{- if eq .Values.service.type "LoadBalancer" }}
  # Gateways throttle by the client's address, which a hop over another node would hide.
  externalTrafficPolicy: Local
  {{- end }}
  selector:
    {{- include "pitviper.selector" $role | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.httpPort }}
      targetPort: http
      appProtocol: http{{ if .Values.tls.gatewaySecret }}s{{ end }}
    - name: mrml
      port: {{ .Values.service.mrmlPort }}
      targetPort: mrml
