{{/* weir.changePod puts weir into the pod, in the shape that the values name. */}}
{{- define "weir.changePod" -}}
  {{- $v := .values }}
  {{- if ne $v.shape "gateway" }}
    {{- include "weir.takeAppPort" . }}
  {{- end }}
  {{- include "weir.holdContainers" . }}

  {{- $server := include "weir.server" . | fromYaml }}
  {{- $container := dict "name" "weir" "image" $v.image "resources" $v.resources "securityContext" $v.securityContext }}
  {{- range $v.volumeMounts }}
    {{- include "weir.append" (list $container "volumeMounts" .) }}
  {{- end }}
  {{- if eq $v.shape "supervisor" }}
    {{- include "weir.supervise" (list . $container $server) }}
  {{- else if eq $v.shape "native" }}
    {{- include "weir.append" (list .pod "initContainers" (merge $container $server (include "weir.native" . | fromYaml))) }}
  {{- else }}
    {{- include "weir.append" (list .pod "containers" (merge $container $server)) }}
  {{- end }}

  {{- /* The last five seconds are for the kubelet's own delays. */}}
  {{- $grace := add $v.drain.delaySeconds $v.drain.timeoutSeconds $v.drain.stopSeconds 5 }}
  {{- $_ := set .pod "terminationGracePeriodSeconds" (max $grace (.pod.terminationGracePeriodSeconds | default 0)) }}
  {{- $_ := set .pod "enableServiceLinks" (.pod.enableServiceLinks | default false) }}
{{- end }}

{{/*
weir.takeAppPort finds the app by its port's name, sets .app and .appPort, and
frees the name for weir. A Service looks that name up in each pod, so old and new
pods both serve during the rollout that brings weir in.
*/}}
{{- define "weir.takeAppPort" -}}
  {{- $name := .values.portName }}
  {{- range $container := .pod.containers }}
    {{- range $port := $container.ports }}
      {{- if eq ($port.name | default "") $name }}
        {{- if $.app }}
          {{- fail (printf "weir.portName is %q, but two ports of the pod have that name" $name) }}
        {{- end }}
        {{- $_ := set $ "app" $container }}
        {{- $_ := set $ "appPort" (int $port.containerPort) }}
        {{- $_ := unset $port "name" }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- if not .app }}
    {{- fail (printf "weir.portName is %q, but no container has a port of that name" $name) }}
  {{- end }}

  {{- $hooks := .app.lifecycle | default dict }}
  {{- if and $hooks.preStop (ne .values.shape "supervisor") }}
    {{- fail (printf "remove the preStop hook of the container %s: it needs one that waits for weir to drain" .app.name) }}
  {{- end }}
  {{- range compact (list .app.startupProbe .app.readinessProbe .app.livenessProbe $hooks.postStart) }}
    {{- range compact (list .httpGet .tcpSocket) }}
      {{- if eq (toString .port) $name }}
        {{- $_ := set . "port" $.appPort }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{/*
weir.holdContainers keeps the app, and whatever it may depend on, from getting
SIGTERM while weir has work. The port is a number, since a hook looks a name up
in its own container only.
*/}}
{{- define "weir.holdContainers" -}}
  {{- range .pod.containers }}
    {{- $supervised := and (eq $.values.shape "supervisor") (eq .name $.app.name) }}
    {{- $hooks := .lifecycle | default dict }}
    {{- if not (or $supervised $hooks.preStop) }}
      {{- $_ := set . "lifecycle" (set $hooks "preStop" (dict "httpGet" (dict "path" "/drained" "port" $.values.adminPort))) }}
    {{- end }}
  {{- end }}
{{- end }}

{{/* weir.supervise takes the shared dict, weir's container and weir.server, and makes weir the app's parent. */}}
{{- define "weir.supervise" -}}
  {{- $shared := index . 0 }}
  {{- $server := index . 2 }}
  {{- $app := $shared.app }}
  {{- if not $app.command }}
    {{- fail (printf "weir.shape supervisor needs the command of the container %s, such as [gunicorn, -b, \"127.0.0.1:{port}\", app:app]" $app.name) }}
  {{- end }}

  {{- $mount := dict "name" "weir" "mountPath" "/opt/weir" }}
  {{- $installer := merge (dict "args" (list "install" $mount.mountPath) "volumeMounts" (list $mount)) (index . 1) }}
  {{- include "weir.append" (list $shared.pod "volumes" (dict "name" $mount.name "emptyDir" dict)) }}
  {{- include "weir.append" (list $shared.pod "initContainers" $installer) }}
  {{- include "weir.append" (list $app "volumeMounts" (merge (dict "readOnly" true) $mount)) }}
  {{- $_ := set $app "command" (concat (list (print $mount.mountPath "/weir") "--") $app.command) }}
  {{- $_ := set $app "env" (concat ($app.env | default list) $server.env) }}

  {{- /* Each worker gets a port of its own, so nothing is left at the one that the app's probes knew. */}}
  {{- $_ := set $app "readinessProbe" $server.readinessProbe }}
  {{- $_ := set $app "livenessProbe" $server.livenessProbe }}
  {{- $_ := unset $app "startupProbe" }}
  {{- $ports := $server.ports }}
  {{- range $app.ports }}
    {{- if ne (int .containerPort) $shared.appPort }}
      {{- $ports = append $ports . }}
    {{- end }}
  {{- end }}
  {{- $_ := set $app "ports" $ports }}
{{- end }}

{{/* weir.append takes a dict, a key and an item, and adds the item to the list at that key. */}}
{{- define "weir.append" -}}
  {{- $_ := set (index . 0) (index . 1) (append (get (index . 0) (index . 1) | default list) (index . 2)) }}
{{- end }}
