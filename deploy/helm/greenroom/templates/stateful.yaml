{{- $run := include "greenroom.run" . | fromYaml }}
{{- range $role, $replicas := dict "learner" 1 "replay" $run.shards }}
{{- $it := list $ $role }}
{{- $storage := (get $.Values $role).storage }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "greenroom.metadata" $it | nindent 2 }}
spec:
  clusterIP: None
  # Members retry by themselves, and need not wait for a probe.
  publishNotReadyAddresses: true
  selector:
    {{- include "greenroom.labels" $it | nindent 4 }}
  ports:
    - {name: grpc, port: {{ int $.Values.port }}}
    - {name: metrics, port: {{ int $.Values.metricsPort }}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "greenroom.metadata" $it | nindent 2 }}
spec:
  serviceName: {{ $.Release.Name }}-{{ $role }}
  replicas: {{ has $role $.Values.held | ternary 0 (int $replicas) }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "greenroom.labels" $it | nindent 6 }}
  template:
    {{- include "greenroom.pod" $it | nindent 4 }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $storage.class }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $storage.size }}}
{{- end }}
