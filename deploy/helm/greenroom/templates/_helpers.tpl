{{/* What the chart needs of the run's config, as YAML. */}}
{{- define "greenroom.run" -}}
{{- $config := required "config is required: --set-file config=FILE" .Values.config | fromYaml -}}
{{- if hasKey $config "Error" }}{{ fail (print "config is not YAML: " $config.Error) }}{{ end -}}
actors: {{ $config.actors | default 1 | int }}
learners: {{ $config.learners | default 1 | int }}
shards: {{ include "greenroom.key" (list $config "replay" "shards") | default 1 | float64 | int }}
{{- /* Whether a run evaluates by default is up to its algorithm. If not, the evaluator idles. */}}
evaluates: {{ ne (include "greenroom.key" (list $config "eval" "every_steps")) "0" }}
hasThreads: {{ ne (include "greenroom.key" (list $config "learner" "threads")) "" }}
frozenSeconds: {{ hasKey $config "restart_frozen_seconds" | ternary $config.restart_frozen_seconds 60 | float64 | minf 1e9 | ceil | int }}
device: {{ $config.device | default "auto" | quote }}
secure: {{ ne (toString $config.insecure) "true" }}
{{- end }}

{{/* Takes (list CONFIG SECTION KEY), which a config may also write as SECTION.KEY. */}}
{{- define "greenroom.key" -}}
{{- $section := get (first .) (index . 1) | default dict -}}
{{- $value := hasKey $section (last .) | ternary (get $section (last .)) (get (first .) (rest . | join ".")) -}}
{{- if not (kindIs "invalid" $value) }}{{ $value }}{{ end -}}
{{- end }}

{{/* The whole cores in a quantity such as 2 or 1500m, and at least 1. */}}
{{- define "greenroom.cores" -}}
{{- $text := toString . -}}
{{ divf (trimSuffix "m" $text | float64) (hasSuffix "m" $text | ternary 1000 1) | floor | int | max 1 | min 1024 }}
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
