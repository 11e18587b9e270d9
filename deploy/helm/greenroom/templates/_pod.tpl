{{/* What every pod's spec has. It takes (list $ ROLE'S_VALUES). */}}
{{- define "greenroom.podBasics" -}}
{{- $values := (first .).Values -}}
{{- $own := last . -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ int $values.user }}
  runAsGroup: {{ int $values.user }}
  fsGroup: {{ int $values.user }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with $values.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
nodeSelector: {{ toJson $own.nodeSelector }}
tolerations: {{ toJson $own.tolerations }}
{{- end }}

{{- define "greenroom.containerBasics" -}}
image: {{ required "image is required" .Values.image | quote }}
imagePullPolicy: {{ .Values.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The template of a role's pods. It takes (list $ ROLE). */}}
{{- define "greenroom.pod" -}}
{{- $ := first . -}}
{{- $role := last . -}}
{{- $values := $.Values -}}
{{- $own := eq $role "follower" | ternary (omit $values.learner "storage") (get $values $role) -}}
{{- /* A follower saves nothing, and a role that fails its probes is hung. */ -}}
{{- $brief := min $own.graceSeconds 120 -}}
{{- $run := include "greenroom.run" $ | fromYaml -}}
{{- $host := eq $values.listenHost "::" | ternary "[::]" "0.0.0.0" -}}
{{- $loopback := eq $values.listenHost "::" | ternary "[::1]" "127.0.0.1" -}}
{{- $health := list "greenroom" "health" (printf "%s:%d" $loopback (int $values.port)) | toJson -}}
{{- $resources := deepCopy ($own.resources | default dict) -}}
{{- if $own.gpus -}}
{{- $resources = merge $resources (dict "limits" (dict $values.gpuResource (int $own.gpus))) -}}
{{- end -}}
metadata:
  labels:
    {{- include "greenroom.labels" . | nindent 4 }}
  {{- if eq $role "learner" }}
  annotations:
    checksum/config: {{ sha256sum $values.config }}
  {{- end }}
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: {{ eq $role "follower" | ternary $brief (int $own.graceSeconds) }}
  {{- include "greenroom.podBasics" (list $ $own) | nindent 2 }}
  containers:
    - name: {{ $role }}
      {{- include "greenroom.containerBasics" $ | nindent 6 }}
      command: [greenroom]
      args:
        {{- if eq $role "learner" }}
        - learner
        - /etc/greenroom/config/config.yaml
        - {{ include "greenroom.literal" (print "run_dir=/data/runs/" $values.run) }}
        {{- if and $own.gpus (eq $run.device "auto") }}
        # A GPU that was asked for and is not there must not be passed over.
        - device=cuda
        {{- end }}
        {{- if not (or $run.hasThreads ($resources.limits).cpu) }}
        # With no limit, it would start a thread for every core of the node.
        - learner.threads={{ include "greenroom.cores" ($resources.requests).cpu }}
        {{- end }}
        {{- else if eq $role "follower" }}
        - learner
        - --follow={{ $.Release.Name }}-learner:{{ int $values.port }}
        - --patience=0
        {{- else }}
        - {{ eq $role "replay" | ternary "replay" "actor" }}
        - --learner={{ $.Release.Name }}-learner:{{ int $values.port }}
        - --patience=0
        {{- end }}
        {{- if eq $role "replay" }}
        - {{ include "greenroom.literal" (print "--dir=/data/runs/" $values.run) }}
        {{- else if and (has $role (list "actor" "evaluator")) $values.python }}
        - {{ include "greenroom.literal" (print "--python=" $values.python) }}
        {{- end }}
        {{- if eq $role "evaluator" }}
        - --evaluate
        {{- end }}
        - --listen={{ $host }}:{{ int $values.port }}
        - --metrics={{ $host }}:{{ int $values.metricsPort }}
        - --advertise=$(POD_IP)
        # A pod that exits is started again, so after the run's end it idles.
        - --stay
        {{- if not $run.secure }}
        - --insecure
        {{- end }}
      env:
        - name: POD_IP
          valueFrom: {fieldRef: {fieldPath: status.podIP}}
        - {name: HOME, value: /tmp}
        {{- if $run.secure }}
        - {name: GREENROOM_CREDENTIALS, value: /etc/greenroom/credentials}
        {{- end }}
        {{- range $values.env }}
        - {{ toJson . }}
        {{- end }}
      ports:
        - {name: grpc, containerPort: {{ int $values.port }}}
        - {name: metrics, containerPort: {{ int $values.metricsPort }}}
      # Kubernetes's own gRPC probe has no TLS. A large checkpoint may take minutes to load.
      startupProbe:
        exec: {command: {{ $health }}}
        periodSeconds: 2
        timeoutSeconds: 10
        failureThreshold: 300
        terminationGracePeriodSeconds: {{ $brief }}
      readinessProbe:
        exec: {command: {{ $health }}}
        periodSeconds: 15
        timeoutSeconds: 10
      {{- if $run.frozenSeconds }}
      livenessProbe:
        exec: {command: {{ $health }}}
        periodSeconds: 15
        timeoutSeconds: 10
        failureThreshold: {{ div (add (int $run.frozenSeconds) 14) 15 }}
        terminationGracePeriodSeconds: {{ $brief }}
      {{- end }}
      resources: {{ toJson $resources }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $own.gpus }}
        - {name: shm, mountPath: /dev/shm}
        {{- end }}
        {{- if $own.storage }}
        - {name: data, mountPath: /data}
        {{- end }}
        {{- if eq $role "learner" }}
        - {name: config, mountPath: /etc/greenroom/config, readOnly: true}
        {{- end }}
        {{- if $run.secure }}
        - {name: credentials, mountPath: /etc/greenroom/credentials, readOnly: true}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- if $own.gpus }}
    # NCCL needs far more than a container's 64 MB.
    - {name: shm, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
    {{- end }}
    {{- if eq $role "learner" }}
    - name: config
      configMap: {name: {{ $.Release.Name }}-config}
    {{- end }}
    {{- if $run.secure }}
    - name: credentials
      secret:
        secretName: {{ $values.credentials.existingSecret | default (print $.Release.Name "-credentials") | quote }}
        defaultMode: 288  # 0440
        items:
          {{- range list "ca.pem" "token" (eq $role "learner" | ternary "learner.pem" "member.pem") }}
          - {key: {{ . }}, path: {{ . }}}
          {{- end }}
    {{- end }}
{{- end }}
