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
{{- end }}
