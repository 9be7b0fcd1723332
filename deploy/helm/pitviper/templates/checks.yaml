{{- /* The rules that span several values, of which a schema could not give the reason. All faults are told at once. */}}
{{- $faults := list }}
{{- $name := include "pitviper.name" . }}
{{- with .Values }}

{{- if not .image.repository }}
  {{- $faults = append $faults "set image.repository to where you pushed the image of deploy/Dockerfile" }}
{{- end }}
{{- if or (gt (len $name) 30) (not (regexMatch "^[a-z][a-z0-9-]*$" $name)) }}
  {{- $faults = append $faults (printf "choose another release name: %s must start with a letter, and have no dot and at most 30 characters" $name) }}
{{- end }}

{{- if eq (empty .store.url) (empty .store.claim) }}
  {{- $faults = append $faults "set either store.url, for S3, or store.claim, for a shared volume" }}
{{- end }}
{{- if and .worker.persistentCache .store.claim }}
  {{- $faults = append $faults "worker.persistentCache is for a store on S3: one on store.claim has no cache" }}
{{- end }}

{{- if and .public .admin.name }}
  {{- $faults = append $faults "public holds only while there are no accounts: empty admin.name, or else use `pitviper users publish`" }}
{{- end }}

{{- $needed := dict "clusterToken" "" "databaseUrl" "" }}
{{- if .admin.name }}
  {{- $_ := set $needed "adminPassword" ", or else an empty admin.name" }}
{{- end }}
{{- if and .store.url (not .store.workloadIdentity) }}
  {{- range list "s3AccessKeyId" "s3SecretAccessKey" }}{{ $_ := set $needed . ", or else store.workloadIdentity" }}{{ end }}
{{- end }}
{{- range $entry, $secret := .secrets }}
  {{- if and $secret.value $secret.existingSecret }}
    {{- $faults = append $faults (printf "secrets.%s has both a value and an existingSecret: keep one" $entry) }}
  {{- else if and (hasKey $needed $entry) (not $secret.value) (not $secret.existingSecret) }}
    {{- $faults = append $faults (printf "set secrets.%s.value or .existingSecret%s" $entry (get $needed $entry)) }}
  {{- end }}
{{- end }}
{{- /* Not in the schema, whose errors would print the secret. */}}
{{- if not (regexMatch "^([ -~]{16,})?$" .secrets.clusterToken.value) }}
  {{- $faults = append $faults "secrets.clusterToken.value needs at least 16 printable ASCII characters" }}
{{- end }}
{{- if not (regexMatch "^(.{8,255})?$" .secrets.adminPassword.value) }}
  {{- $faults = append $faults "secrets.adminPassword.value needs 8 to 255 characters" }}
{{- end }}
{{- if not (regexMatch "^(postgres(ql)?(\\+psycopg)?://.+)?$" .secrets.databaseUrl.value) }}
  {{- $faults = append $faults "secrets.databaseUrl.value must be like postgresql://USER:PASSWORD@HOST/NAME, as gateways share it" }}
{{- end }}

{{- if gt (int .coordinator.shardReplicas) (int .worker.replicas) }}
  {{- $faults = append $faults "coordinator.shardReplicas is more than worker.replicas" }}
{{- end }}
{{- if le (int .terminationGracePeriodSeconds) (add .preStopSeconds 25) }}
  {{- $faults = append $faults "terminationGracePeriodSeconds must be more than preStopSeconds and the 25 seconds of draining" }}
{{- end }}

{{- $isExposed := ne .service.type "ClusterIP" }}
{{- if and $isExposed (not .publicUrl) (not .ingress.host) }}
  {{- $faults = append $faults (printf "a %s Service needs publicUrl, by which clients fetch pictures" .service.type) }}
{{- end }}
{{- if not .tls.allowPlaintext }}
  {{- if and $isExposed (not .tls.gatewaySecret) }}
    {{- $faults = append $faults (printf "passwords would cross a %s Service in the clear: set tls.gatewaySecret or tls.allowPlaintext" .service.type) }}
  {{- end }}
  {{- if and .ingress.host (not .ingress.tlsSecret) }}
    {{- $faults = append $faults "passwords would cross the Ingress in the clear: set ingress.tlsSecret or tls.allowPlaintext" }}
  {{- end }}
{{- end }}

{{- end }}
{{- with $faults }}
  {{- fail (printf "\n- %s" (join "\n- " .)) }}
{{- end }}
