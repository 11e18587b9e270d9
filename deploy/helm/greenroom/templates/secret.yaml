{{- $run := include "greenroom.run" . | fromYaml }}
{{- if and $run.secure (not .Values.credentials.existingSecret) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "greenroom.metadata" (list . "credentials") | nindent 2 }}
data:
  {{- range $file := list "ca.pem" "token" "learner.pem" "member.pem" }}
  {{- $key := trimSuffix ".pem" $file }}
  {{- $advice := printf "set credentials.existingSecret, or --set-file credentials.%s=DIR/%s from 'greenroom credentials DIR'" $key $file }}
  {{ $file }}: {{ get $.Values.credentials $key | required $advice | b64enc | quote }}
  {{- end }}
{{- end }}
