{{- $run := include "greenroom.run" . | fromYaml }}
{{- range $role := $run.evaluates | ternary (list "actor" "evaluator") (list "actor") }}
{{- $it := list $ $role }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "greenroom.metadata" $it | nindent 2 }}
spec:
  {{- if eq $role "evaluator" }}
  replicas: 1
  {{- else if not $.Values.autoscaler.enabled }}
  replicas: {{ int $run.actors }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "greenroom.labels" $it | nindent 6 }}
  template:
    {{- include "greenroom.pod" $it | nindent 4 }}
{{- end }}
