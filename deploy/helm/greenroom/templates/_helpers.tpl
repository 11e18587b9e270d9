{{/* What the chart needs of the run's config, as YAML. */}}
{{- define "greenroom.run" -}}
{{- $config := required "config is required: --set-file config=FILE" .Values.config | fromYaml -}}
{{- if hasKey $config "Error" }}{{ fail (print "config is not YAML: " $config.Error) }}{{ end -}}
actors: {{ $config.actors | default 1 | int }}
learners: {{ $config.learners | default 1 | int }}
shards: {{ ($config.replay).shards | default 1 | int }}
evaluates: {{ gt (($config.eval).every_steps | default 0 | float64) 0.0 }}
device: {{ $config.device | default "auto" | quote }}
secure: {{ ne (toString $config.insecure) "true" }}
{{- end }}

{{- define "greenroom.selector" -}}
app.kubernetes.io/name: greenroom
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "greenroom.learners" -}}
matchLabels:
  {{- include "greenroom.selector" . | nindent 2 }}
matchExpressions:
  - {key: app.kubernetes.io/component, operator: In, values: [learner, follower]}
{{- end }}

{{/* The rest take (list $ ROLE). */}}
{{- define "greenroom.labels" -}}
{{ include "greenroom.selector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "greenroom.metadata" -}}
name: {{ (first .).Release.Name }}-{{ last . }}
labels:
  {{- include "greenroom.labels" . | nindent 2 }}
{{- end }}

{{/* Kubernetes expands $(NAME) in a command, and reads $$ as $. */}}
{{- define "greenroom.literal" -}}
{{ replace "$" "$$" . | toJson }}
{{- end }}
