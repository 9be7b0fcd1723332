{{- with .Values.admin.name }}
{{- $job := dict "root" $ "role" "first-admin" "suffix" "first-admin" "settings" $.Values.gateway }}
{{- $_ := set $job "args" (list "users" "add" "--role=admin" "--if-missing" "--" .) }}
{{- $_ := set $job "secrets" (dict "PITVIPER_DATABASE" "databaseUrl" "PITVIPER_PASSWORD" "adminPassword") }}
{{- include "pitviper.job" $job }}
{{- end }}
