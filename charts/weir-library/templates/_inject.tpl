{{/*
weir.inject is the one template for other charts to use. It takes the chart's
context and the name of a template that renders a Deployment or a StatefulSet,
and returns that workload with weir in its pods, followed by the objects that
the values ask for:

    {{- include "weir.inject" (list . "shop.deployment") }}

The other templates share one dict, and those that render nothing change the
workload in it.
*/}}
{{- define "weir.inject" -}}
  {{- $root := index . 0 }}
  {{- $library := $root.Subcharts.weir | required "list weir-library in Chart.yaml with `alias: weir`" }}
  {{- $workload := include (index . 1) $root | fromYaml }}
  {{- if not (has $workload.kind (list "Deployment" "StatefulSet")) }}
    {{- fail (printf "%s must render one Deployment or StatefulSet. %s" (index . 1) ($workload.Error | default "")) }}
  {{- end }}
  {{- $shared := dict
    "values" $library.Values
    "files" $library.Files
    "kubernetes" $root.Capabilities.KubeVersion.Version
    "workload" $workload
    "namespace" ($workload.metadata.namespace | default $root.Release.Namespace)
    "pod" $workload.spec.template.spec }}
  {{- $_ := set $shared "job" (printf "%s/%s-weir" $shared.namespace $workload.metadata.name) }}

  {{- include "weir.check" $shared }}
  {{- include "weir.changePod" $shared }}
  {{- if ne $library.Values.autoscaling.with "none" }}
    {{- $_ := unset $workload.spec "replicas" }}
  {{- end }}
  {{- toYaml $workload }}
  {{- include "weir.monitoring" $shared }}
  {{- include "weir.policies" $shared }}
  {{- include "weir.autoscaling" $shared }}
{{ end }}

{{/* weir.metadata takes the shared dict and further labels. */}}
{{- define "weir.metadata" -}}
{{- $shared := index . 0 -}}
metadata:
  name: {{ $shared.workload.metadata.name }}-weir
  namespace: {{ $shared.namespace | quote }}
  labels: {{ merge dict (index . 1) ($shared.workload.metadata.labels | default dict) | toJson }}
{{- end }}
