{{/* weir.server is the fields of whichever container runs weir. */}}
{{- define "weir.server" -}}
{{- $v := .values -}}
ports:
  - {name: {{ $v.portName | quote }}, containerPort: {{ $v.port }}}
  - {name: weir-admin, containerPort: {{ $v.adminPort }}}
readinessProbe:
  httpGet: {path: /readyz, port: {{ $v.adminPort }}}
  periodSeconds: 2
  timeoutSeconds: 2
livenessProbe:
  httpGet: {path: /livez, port: {{ $v.adminPort }}}
  timeoutSeconds: 5
  failureThreshold: 6
env:
  - {name: WEIR_LISTEN, value: ":{{ $v.port }}"}
  - {name: WEIR_ADMIN_LISTEN, value: ":{{ $v.adminPort }}"}
  - {name: WEIR_TRUSTED_PROXIES, value: {{ join "," $v.trustedProxies | default "none" | quote }}}
  - {name: WEIR_DRAIN_DELAY, value: {{ int $v.drain.delaySeconds }}s}
  - {name: WEIR_DRAIN_TIMEOUT, value: {{ int $v.drain.timeoutSeconds }}s}
  {{- if eq $v.shape "supervisor" }}
  - {name: WEIR_STOP_TIMEOUT, value: {{ int $v.drain.stopSeconds }}s}
  {{- else }}
  - {name: WEIR_UPSTREAM, value: {{ $v.upstream | default (print "127.0.0.1:" .appPort) | quote }}}
  {{- end }}
  {{- if $v.tokenSecret.name }}
  - {name: WEIR_ADMIN_TOKEN, valueFrom: {secretKeyRef: {{ toJson $v.tokenSecret }}}}
  {{- end }}
  {{- /* toJson, since a template would print a million as 1e+06. */}}
  {{- range $name, $value := $v.settings }}
  - {name: {{ $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
  {{- end }}
{{- end }}

{{/*
weir.native is what a native sidecar has besides. Each field avoids a deadlock.
The app is not started until the startup probe passes, so that must not wait for
the app. And weir gets no SIGTERM until the app has gone, while the app waits for
weir to drain, so a hook has to start the drain.
*/}}
{{- define "weir.native" -}}
restartPolicy: Always
startupProbe:
  httpGet: {path: /livez, port: {{ .values.adminPort }}}
  periodSeconds: 1
  failureThreshold: 60
lifecycle:
  preStop:
    exec: {command: [/weir, drain]}
{{- end }}
