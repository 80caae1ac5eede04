# ../weir-library/values.yaml describes all that can stand here.
weir:
  # Required: build it from the Dockerfile, and push it to your registry.
  image: ""
  # sidecar, native, supervisor or gateway.
  shape: sidecar
  # Peers whose X-Forwarded-* headers are believed. "private" covers an ingress
  # controller, but also every other pod. Narrow it where you can.
  trustedProxies: [loopback, private]
  # Such as {WEIR_MAX_QUEUE: 100, WEIR_QUEUE_TIMEOUT: 2s}.
  settings: {}

# The app's container, of which a gateway has none. Beside "port" it takes a
# container's own fields, such as args, env and resources.
app:
  # Required.
  image: ""
  # Where the app listens. A supervisor chooses its workers' ports itself.
  port: 8080
  # Required for a supervisor, such as [gunicorn, -b, "127.0.0.1:{port}", app:app].
  command: []
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true # /tmp is writable
    capabilities: {drop: [ALL]}

# Fields of the pod's spec, such as volumes, imagePullSecrets and nodeSelector.
pod:
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
podAnnotations: {}

replicas: 2

service:
  type: ClusterIP
  port: 80
