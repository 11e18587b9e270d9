{{- if .Values.autoscaler.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "greenroom.metadata" (list . "actor") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ .Release.Name }}-actor}
  minReplicas: {{ int .Values.autoscaler.min }}
  maxReplicas: {{ int .Values.autoscaler.max }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ int .Values.autoscaler.cpuPercent }}}
{{- end }}
