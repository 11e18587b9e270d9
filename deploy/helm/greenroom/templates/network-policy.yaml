{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "greenroom.metadata" (list . "network") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "greenroom.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              {{- include "greenroom.selector" . | nindent 14 }}
      ports:
        - port: {{ int .Values.port }}
    {{- with .Values.networkPolicy.monitoringNamespace }}
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ quote . }}
      ports:
        - port: {{ int $.Values.metricsPort }}
    {{- end }}
{{- if and .Values.learner.gpus (gt (int (include "greenroom.run" . | fromYaml).learners) 1) }}
---
# NCCL picks its own ports.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "greenroom.metadata" (list . "nccl") | nindent 2 }}
spec:
  podSelector:
    {{- include "greenroom.learners" . | nindent 4 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            {{- include "greenroom.learners" . | nindent 12 }}
{{- end }}
{{- end }}
