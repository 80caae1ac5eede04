# In a chart that uses this one, these values stand under the key "weir".

# weir's image, as built from the Dockerfile and pushed to your registry. Required.
image: ""

# sidecar     a container beside the app
# native      the same as a native sidecar, which starts first and stops last (Kubernetes 1.33 on)
# supervisor  inside the app's container, where weir spawns the app's command and scales it
# gateway     alone in its pod, before the pods of "upstream"
shape: sidecar

# The app's container is the one that has a port of this name. weir takes the
# name over, and with it the traffic of every Service whose targetPort it is.
portName: http
# weir's own ports, which no other container of the pod may use.
port: 9346
adminPort: 9347

# A gateway's WEIR_UPSTREAM, such as dns+http://shop-headless.prod.svc.cluster.local:3000
upstream: ""

# Peers whose X-Forwarded-* headers are believed. "private" covers an ingress
# controller, but also every other pod, and any client whose address a node or a
# load balancer has rewritten. Narrow it where you can.
trustedProxies: [loopback, private]

# Further settings, such as {WEIR_MAX_QUEUE: 100, WEIR_QUEUE_TIMEOUT: 2s}.
settings: {}

# The Secret that holds WEIR_ADMIN_TOKEN. With no name, the calls that need it are off.
tokenSecret:
  name: ""
  key: token

# A pod that is deleted keeps accepting for delaySeconds, finishes its requests
# within timeoutSeconds, and gives the app stopSeconds to exit. The pod's grace
# period is raised to cover all three.
drain:
  delaySeconds: 5
  timeoutSeconds: 300
  stopSeconds: 10

# These three are for weir's own container. A supervisor lives on the app's.
# The mounts, for TLS files or a job store, name volumes of the pod.
volumeMounts: []
resources:
  requests: {cpu: 50m, memory: 32Mi}
  limits: {memory: 256Mi}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}

# For the Prometheus Operator. Give the labels by which your Prometheus selects.
podMonitor:
  enabled: false
  interval: 15s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # Names of alerts to leave out, such as WeirStuckRequest for an app with WebSockets.
  without: []

# A ConfigMap for Grafana's dashboard sidecar. One release in a cluster is enough.
dashboards:
  enabled: false
  labels: {grafana_dashboard: "1"}

podDisruptionBudget:
  enabled: false
  maxUnavailable: 1

# Closes every port of the pod but weir's two, so that nobody goes around the queue.
networkPolicy:
  enabled: false
  # Peers that may send requests. With none, anyone may.
  from: []
  # Peers that may reach the admin port. With none, only the node may.
  adminFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}

# Keeps the pods' mean weir_load at targetLoad.
autoscaling:
  # none; hpa, which needs an adapter that serves weir_load as a metric of pods;
  # or keda, which needs podMonitor and prometheusAddress.
  with: none
  minReplicas: 2
  maxReplicas: 10
  targetLoad: 0.7
  prometheusAddress: ""
