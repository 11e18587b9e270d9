# The run's config, as text: --set-file config=FILE. The chart reads `actors`, `learners`,
# `replay.shards`, `learner.threads`, `device`, `restart_frozen_seconds` and `insecure` from it.
# There is an evaluator unless it sets `eval.every_steps` to 0.
config: ""
# The run's folder on the learner's volume. One that holds a run is resumed, unless it has finished.
run: run
# Of learner and replay, those that get no pod yet. deploy/cluster sets it as it prepares volumes.
held: []

# Built by `deploy/cluster image`.
image: ""
pullPolicy: IfNotPresent
pullSecrets: []
# The actors' interpreter, in place of the config's.
python: ""
# More variables for every role, as in a container's `env`.
env: []
# The image's user.
user: 10001

# The four files that `greenroom credentials DIR` makes: either a Secret that holds them under
# their own names, or their text (--set-file credentials.ca=DIR/ca.pem, and so on).
credentials:
  existingSecret: ""
  ca: ""
  token: ""
  learner: ""
  member: ""

# "::" in a cluster that has only IPv6.
listenHost: 0.0.0.0
port: 7700
metricsPort: 9400
gpuResource: nvidia.com/gpu

# For each of `learners`. Only rank 0 has storage.
learner:
  resources:
    requests: {cpu: "1", memory: 1Gi}
  gpus: 0
  nodeSelector: {}
  tolerations: []
  # How long rank 0 may take to save. It exits as soon as it has.
  graceSeconds: 86400
  storage: {size: 10Gi, class: ""}

replay:
  resources:
    requests: {cpu: "1", memory: 1Gi}
  gpus: 0
  nodeSelector: {}
  tolerations: []
  graceSeconds: 86400
  storage: {size: 10Gi, class: ""}

actor:
  resources:
    requests: {cpu: "1", memory: 256Mi}
  gpus: 0
  nodeSelector: {}
  tolerations: []
  graceSeconds: 15

evaluator:
  resources:
    requests: {cpu: "1", memory: 256Mi}
  gpus: 0
  nodeSelector: {}
  tolerations: []
  graceSeconds: 15

# Actors that wait for the learner use little CPU, so this adds more only while they are busy.
autoscaler:
  enabled: false
  min: 1
  max: 8
  cpuPercent: 70

# A pod that frees the learner and the shards from a dead node, so that they start on another. To
# install it, you need the right to create a Role. It goes where `replay` says that shards may.
remover:
  enabled: true
  # How long a pod that Kubernetes has evicted must stay out of reach.
  seconds: 60

networkPolicy:
  enabled: true
  # Its pods may reach the metrics port.
  monitoringNamespace: ""
