{{- include "weir.inject" (list . "chart.deployment") }}

{{- define "chart.deployment" }}
apiVersion: apps/v1
kind: Deployment
{{ include "chart.metadata" . }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {{- include "chart.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "chart.selector" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec: {{ include "chart.pod" . }}
{{- end }}

{{/* chart.pod is the pod's spec before weir is added, as JSON. */}}
{{- define "chart.pod" }}
  {{- $pod := deepCopy .Values.pod }}
  {{- if ne .Values.weir.shape "gateway" }}
    {{- $app := omit (deepCopy .Values.app) "port" }}
    {{- $_ := $app.image | required "app.image is required, unless weir.shape is gateway" }}
    {{- $_ := set $app "name" "app" }}
    {{- include "weir.append" (list $app "ports" (dict "name" .Values.weir.portName "containerPort" .Values.app.port)) }}
    {{- include "weir.append" (list $app "volumeMounts" (dict "name" "tmp" "mountPath" "/tmp")) }}
    {{- include "weir.append" (list $pod "volumes" (dict "name" "tmp" "emptyDir" dict)) }}
    {{- $_ := set $pod "containers" (prepend ($pod.containers | default list) $app) }}
  {{- else if .Values.app.image }}
    {{- fail "app.image has no meaning when weir.shape is gateway" }}
  {{- end }}
  {{- toJson $pod }}
{{- end }}
