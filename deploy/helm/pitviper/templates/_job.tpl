{{/* A Job's spec. It takes what "pitviper.pod" does. */}}
{{- define "pitviper.jobSpec" -}}
backoffLimit: 6
# Both commands carry on where they were stopped, so an eviction is no failure.
podFailurePolicy:
  rules:
    - action: Ignore
      onPodConditions: [{type: DisruptionTarget, status: "True"}]
template:
  {{- include "pitviper.pod" (merge (dict "spec" (dict "restartPolicy" "Never")) .) | nindent 2 }}
{{- end }}

{{/*
A Job cannot be changed, so its name ends in a digest of its spec. It is no hook, because gateways wait
for the first admin while `helm install --wait` waits for them, and because indexing may take hours.
*/}}
{{- define "pitviper.job" -}}
{{- $spec := include "pitviper.jobSpec" . -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "pitviper.metadata" (dict "root" .root "role" .role "suffix" (printf "%s-%s" .suffix (sha256sum $spec | trunc 8))) | nindent 2 }}
spec:
  {{- $spec | nindent 2 }}
{{- end }}
