{{- $run := include "greenroom.run" . | fromYaml }}
{{- if gt (int $run.learners) 1 }}
{{- $it := list $ "follower" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "greenroom.metadata" $it | nindent 2 }}
spec:
  replicas: {{ sub (int $run.learners) 1 }}
  # A new pod may need an old one's GPU.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "greenroom.labels" $it | nindent 6 }}
  template:
    {{- include "greenroom.pod" $it | nindent 4 }}
{{- end }}
