{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $all := include "pitviper.selector" (dict "root" $) | fromYaml | toJson }}
# This one closes every pod of the release. The others each open one role to its callers.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "pitviper.metadata" (dict "root" $) | nindent 2 }}
spec:
  podSelector: {matchLabels: {{ $all }}}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  {{- with .monitors }}
  ingress:
    - ports: [{port: 9090}]
      from: {{ toJson . }}
  {{- end }}
  {{- with .egress }}
  egress:
    - to: [{podSelector: {matchLabels: {{ $all }}}}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- toYaml . | nindent 4 }}
  {{- end }}

{{- $rules := dict "gateway" (dict "ports" (list (dict "port" 8080) (dict "port" 12789))) }}
{{- with .clients }}{{ $_ := set $rules.gateway "from" . }}{{ end }}
{{- range list (list "gateway" "coordinator" 12791) (list "coordinator" "worker" 12792) }}
  {{- $caller := dict "podSelector" (dict "matchLabels" (include "pitviper.selector" (dict "root" $ "role" (first .)) | fromYaml)) }}
  {{- $_ := set $rules (index . 1) (dict "from" (list $caller) "ports" (list (dict "port" (last .)))) }}
{{- end }}
{{- range $name, $rule := $rules }}
{{- $role := dict "root" $ "role" $name }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "pitviper.metadata" $role | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "pitviper.selector" $role | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- list $rule | toYaml | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
