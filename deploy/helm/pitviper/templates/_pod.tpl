{{/*
Every pod's template. Beside `root` and `role`, it takes:
  settings     the role's values
  args         for `pitviper`
  env          a dict of variables
  secrets      a dict from a variable to its entry in .Values.secrets
  volumes      a list of dicts with `name`, `path`, `source`, and optionally `subPath` and `readOnly`
  store        "read" or "write", if it uses the store
  annotations, container, spec   dicts that are added at those places
*/}}
{{- define "pitviper.pod" -}}
{{- $values := .root.Values }}
{{- $env := deepCopy (.env | default dict) }}
{{- $secrets := deepCopy (.secrets | default dict) }}
{{- $resources := deepCopy .settings.resources }}
{{- $volumes := append (.volumes | default list) (dict "name" "tmp" "path" "/tmp" "source" (dict "emptyDir" (dict "sizeLimit" "256Mi"))) }}

{{- if and .store $values.store.claim }}
  {{- $source := dict "persistentVolumeClaim" (dict "claimName" $values.store.claim) }}
  {{- $volumes = append $volumes (dict "name" "store" "path" "/var/lib/pitviper" "source" $source "readOnly" (eq .store "read")) }}
{{- else if .store }}
  {{- if not $values.store.workloadIdentity }}
    {{- $_ := merge $secrets (dict "AWS_ACCESS_KEY_ID" "s3AccessKeyId" "AWS_SECRET_ACCESS_KEY" "s3SecretAccessKey") }}
  {{- end }}
  {{- /* A pod whose volume overflows is evicted, and downloads and scratch files need room too. */}}
  {{- $_ := set $env "PITVIPER_CACHE_SIZE" (printf "%dMiB" (mul .settings.cacheGiB 768)) }}
  {{- $cache := dict "name" "cache" "path" "/var/cache/pitviper" }}
  {{- if not .settings.persistentCache }}
    {{- $size := printf "%dGi" (int .settings.cacheGiB) }}
    {{- $_ := set $cache "source" (dict "emptyDir" (dict "sizeLimit" $size)) }}
    {{- $_ := merge $resources (dict "requests" (dict "ephemeral-storage" $size)) }}
  {{- end }}
  {{- $volumes = append $volumes $cache }}
{{- end }}

{{- /* Variables are read once, so a pod must be replaced when their sources change. */}}
{{- $read := list (ternary $values.store "" (not (empty .store))) }}
{{- range $secrets }}
  {{- if ne . "adminPassword" }}{{ $read = append $read (get $values.secrets .).value }}{{ end }}
{{- end -}}

metadata:
  labels:
    {{- merge (include "pitviper.selector" . | fromYaml) $values.podLabels | toYaml | nindent 4 }}
  annotations:
    {{- merge (dict "checksum/settings" (toJson $read | sha256sum)) $values.podAnnotations (.annotations | default dict) | toYaml | nindent 4 }}
spec:
  # Kubernetes would otherwise set variables such as PITVIPER_PORT for Services, and those are options.
  enableServiceLinks: false
  automountServiceAccountToken: false
  serviceAccountName: {{ $values.serviceAccount.name | default (include "pitviper.name" .root) | quote }}
  terminationGracePeriodSeconds: {{ $values.terminationGracePeriodSeconds }}
  securityContext:
    {{- toYaml $values.podSecurityContext | nindent 4 }}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- range $field, $value := merge (pick .settings "nodeSelector" "tolerations" "affinity") .spec }}
  {{- if $value }}
  {{- dict $field $value | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  containers:
    - name: {{ .role }}
      image: {{ printf "%s:%s" $values.image.repository ($values.image.tag | default .root.Chart.AppVersion) | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args:
        {{- range .args }}
        {{- /* Kubernetes would expand $(NAME), perhaps to a secret. */}}
        - {{ replace "$" "$$" . | quote }}
        {{- end }}
      {{- if .store }}
      envFrom:
        - configMapRef:
            name: {{ include "pitviper.name" .root }}-store
      {{- end }}
      {{- if or $env $secrets $values.extraEnv }}
      env:
        {{- range $name, $value := $env }}
        - name: {{ $name }}
          {{- if kindIs "map" $value }}
          valueFrom: {{ toJson $value }}
          {{- else }}
          value: {{ toString $value | replace "$" "$$" | quote }}
          {{- end }}
        {{- end }}
        {{- range $name, $entry := $secrets }}
        {{- $secret := get $values.secrets $entry }}
        - name: {{ $name }}
          valueFrom:
            secretKeyRef:
              name: {{ $secret.existingSecret | default (include "pitviper.name" $.root) | quote }}
              key: {{ ternary $entry $secret.key (empty $secret.existingSecret) | quote }}
        {{- end }}
        {{- with $values.extraEnv }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
      resources:
        {{- toYaml $resources | nindent 8 }}
      securityContext:
        {{- toYaml $values.securityContext | nindent 8 }}
      terminationMessagePolicy: FallbackToLogsOnError
      {{- with .container }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      volumeMounts:
        {{- range $volumes }}
        - {{ merge (dict "mountPath" .path) (pick . "name" "subPath" "readOnly") | toJson }}
        {{- end }}
  volumes:
    {{- /* Two collections may share a claim, which a pod can list only once. */}}
    {{- $sources := dict }}
    {{- range $volumes }}{{ if .source }}{{ $_ := set $sources .name .source }}{{ end }}{{ end }}
    {{- range $name, $source := $sources }}
    - {{ merge (dict "name" $name) $source | toJson }}
    {{- end }}
{{- end }}

{{/* A collection's pictures, as an entry of `volumes`. They are at one path in every pod. */}}
{{- define "pitviper.photos" -}}
name: photos-{{ sha256sum .collection.claim | trunc 8 }}
path: /photos/{{ .key }}
readOnly: true
{{- with .collection.subPath }}
subPath: {{ quote . }}
{{- end }}
source:
  # Read-only here too, or the kubelet would give every picture to fsGroup.
  persistentVolumeClaim: {claimName: {{ quote .collection.claim }}, readOnly: true}
{{- end }}
