{{/* weir.check refuses values that the schema allows one by one, but that do not work together. */}}
{{- define "weir.check" -}}
  {{- $v := .values }}
  {{- $_ := $v.image | required "weir.image is required: build it from weir's Dockerfile, and push it to your registry" }}
  {{- if ne (eq $v.shape "gateway") (not (empty $v.upstream)) }}
    {{- fail "weir.upstream is required when weir.shape is gateway, and has no meaning otherwise" }}
  {{- end }}
  {{- if and (eq $v.shape "native") (semverCompare "<1.33-0" .kubernetes) }}
    {{- fail "weir.shape native needs Kubernetes 1.33, before which a Service cannot find a native sidecar's port by its name" }}
  {{- end }}
  {{- if and $v.volumeMounts (eq $v.shape "supervisor") }}
    {{- fail "weir.volumeMounts has no meaning for a supervisor: mount the volume in the app's container" }}
  {{- end }}
  {{- if eq (int $v.port) (int $v.adminPort) }}
    {{- fail "weir.port and weir.adminPort must differ" }}
  {{- end }}
  {{- range $container := concat (.pod.initContainers | default list) (.pod.containers | default list) }}
    {{- range $port := $container.ports }}
      {{- range $key := list "port" "adminPort" }}
        {{- if eq (int $port.containerPort) (int (get $v $key)) }}
          {{- fail (printf "weir.%s is also a port of the container %s: choose another" $key $container.name) }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}

  {{- range $name, $key := dict
    "LISTEN" "weir.port" "ADMIN_LISTEN" "weir.adminPort" "ADMIN_TOKEN" "weir.tokenSecret" "UPSTREAM" "weir.upstream"
    "COMMAND" "the container's command" "TRUSTED_PROXIES" "weir.trustedProxies" "DRAIN_DELAY" "weir.drain.delaySeconds"
    "DRAIN_TIMEOUT" "weir.drain.timeoutSeconds" "STOP_TIMEOUT" "weir.drain.stopSeconds" }}
    {{- if hasKey $v.settings (print "WEIR_" $name) }}
      {{- fail (printf "weir.settings.WEIR_%s is set by the chart: use %s" $name $key) }}
    {{- end }}
  {{- end }}

  {{- $scaling := $v.autoscaling }}
  {{- if and (ne $scaling.with "none") (eq $v.shape "gateway") }}
    {{- fail "weir.autoscaling.with must be none for a gateway, since more gateways give the app no more capacity" }}
  {{- end }}
  {{- if gt (int $scaling.minReplicas) (int $scaling.maxReplicas) }}
    {{- fail "weir.autoscaling.minReplicas is above maxReplicas" }}
  {{- end }}
  {{- if and (eq $scaling.with "keda") (not $scaling.prometheusAddress) }}
    {{- fail "weir.autoscaling.prometheusAddress is required for keda" }}
  {{- end }}
  {{- if and (or $v.prometheusRule.enabled (eq $scaling.with "keda")) (not $v.podMonitor.enabled) }}
    {{- fail "weir.podMonitor.enabled is required for prometheusRule and for keda, whose queries select its job" }}
  {{- end }}
{{- end }}
