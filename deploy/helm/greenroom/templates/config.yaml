apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "greenroom.metadata" (list . "config") | nindent 2 }}
data:
  config.yaml: {{ toJson .Values.config }}
