{{/* What the three roles share in a workload's spec. It takes what "pitviper.pod" does, and `ports`. */}}
{{- define "pitviper.role" -}}
{{- $values := .root.Values }}
{{- $settings := get $values .role }}
{{- $volumes := .volumes | default list }}
{{- $env := dict "PITVIPER_HOST" "0.0.0.0" "PITVIPER_MONITOR_PORT" 9090 "PITVIPER_LOG_LEVEL" $values.logs.level "PITVIPER_LOG_FORMAT" $values.logs.format }}
{{- $scheme := "http" }}

{{- with include "pitviper.certificate" . }}
  {{- $scheme = "https" }}
  {{- $_ := merge $env (dict "PITVIPER_TLS_CERT" "/etc/pitviper/tls/tls.crt" "PITVIPER_TLS_KEY" "/etc/pitviper/tls/tls.key") }}
  {{- $source := dict "secret" (dict "secretName" . "defaultMode" 0440) }}
  {{- $volumes = append $volumes (dict "name" "tls" "path" "/etc/pitviper/tls" "source" $source "readOnly" true) }}
{{- end }}
{{- with $values.tls.clusterSecret }}
  {{- $_ := set $env "PITVIPER_TLS_CA" "/etc/pitviper/authority/ca.crt" }}
  {{- /* This key alone, so that a gateway never holds the inner roles' own. */}}
  {{- $source := dict "secret" (dict "secretName" . "items" (list (dict "key" "ca.crt" "path" "ca.crt"))) }}
  {{- $volumes = append $volumes (dict "name" "authority" "path" "/etc/pitviper/authority" "source" $source "readOnly" true) }}
{{- end }}

{{- $annotations := dict }}
{{- if $values.prometheusAnnotations }}
  {{- $annotations = dict "prometheus.io/scrape" "true" "prometheus.io/port" "9090" "prometheus.io/path" "/metrics" "prometheus.io/scheme" $scheme }}
{{- end }}

{{- $pod := dict "root" .root "role" .role "settings" $settings "store" .store "volumes" $volumes "annotations" $annotations }}
{{- $_ := set $pod "args" (concat (list .role) (.args | default list) $settings.extraArgs) }}
{{- $_ := set $pod "env" (merge $env .env) }}
{{- $_ := set $pod "secrets" (merge (dict "PITVIPER_CLUSTER_TOKEN" "clusterToken") (.secrets | default dict)) }}
{{- $_ := set $pod "container" (include "pitviper.role.container" (dict "values" $values "ports" .ports "scheme" (upper $scheme)) | fromYaml) }}
{{- $_ := set $pod "spec" (include "pitviper.role.spread" . | fromYaml) -}}

replicas: {{ $settings.replicas }}
selector:
  matchLabels:
    {{- include "pitviper.selector" . | nindent 4 }}
template:
  {{- include "pitviper.pod" $pod | nindent 2 }}
{{- end }}

{{- define "pitviper.role.container" -}}
ports:
  {{- range $name, $port := merge (dict "monitor" 9090) .ports }}
  - {name: {{ $name }}, containerPort: {{ $port }}}
  {{- end }}
# Not /ready, which waits for the next role inwards: a restart would not bring that one up.
startupProbe:
  httpGet: {path: /live, port: monitor, scheme: {{ .scheme }}}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 60
livenessProbe:
  httpGet: {path: /live, port: monitor, scheme: {{ .scheme }}}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /ready, port: monitor, scheme: {{ .scheme }}}
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 3
lifecycle:
  preStop:
    exec:
      command: [sleep, {{ quote .values.preStopSeconds }}]
{{- end }}

{{- define "pitviper.role.spread" -}}
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "pitviper.selector" $ | nindent 8 }}
  {{- end }}
{{- end }}

{{- define "pitviper.headless" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "pitviper.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  # Callers ask each address for its state twice a second, which is sooner than DNS could tell them.
  publishNotReadyAddresses: true
  selector:
    {{- include "pitviper.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .ports.grpc }}, targetPort: grpc}
{{- end }}
