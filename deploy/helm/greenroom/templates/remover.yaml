{{- if .Values.remover.enabled }}
{{- $it := list . "remover" }}
{{- $name := print .Release.Name "-remover" }}
{{- $pods := list (print .Release.Name "-learner-0") }}
{{- range until (int (include "greenroom.run" . | fromYaml).shards) }}
{{- $pods = append $pods (printf "%s-replay-%d" $.Release.Name .) }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "greenroom.metadata" $it | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "greenroom.metadata" $it | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, delete], resourceNames: {{ toJson $pods }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "greenroom.metadata" $it | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "greenroom.metadata" $it | nindent 2 }}
data:
  remover.py: {{ .Files.Get "files/remover.py" | toJson }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "greenroom.metadata" $it | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "greenroom.labels" $it | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "greenroom.labels" $it | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      terminationGracePeriodSeconds: 5
      {{- include "greenroom.podBasics" (list . .Values.replay) | nindent 6 }}
      containers:
        - name: remover
          {{- include "greenroom.containerBasics" . | nindent 10 }}
          command: [python3, -I, /etc/greenroom/remover/remover.py]
          args: {{ concat (list (int .Values.port) (int .Values.remover.seconds)) $pods | toStrings | toJson }}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: 200m, memory: 128Mi}
          volumeMounts:
            - {name: script, mountPath: /etc/greenroom/remover, readOnly: true}
      volumes:
        - {name: script, configMap: {name: {{ $name }}}}
{{- end }}
