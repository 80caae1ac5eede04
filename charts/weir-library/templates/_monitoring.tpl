{{- define "weir.monitoring" -}}
{{- if .values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "weir.metadata" (list . .values.podMonitor.labels) }}
spec:
  selector: {{ toJson .workload.spec.selector }}
  podMetricsEndpoints:
    - port: weir-admin
      interval: {{ .values.podMonitor.interval }}
{{- end }}

{{- if .values.prometheusRule.enabled }}
{{- /* The operator names a PodMonitor's job namespace/name. Without that, every release would alert on every weir. */}}
{{- $spec := .files.Get "rules/alerts.yaml" | replace `job!=""` (printf "job=%q" .job) | fromYaml }}
{{- range $group := $spec.groups }}
  {{- range $group.rules }}
    {{- if has .alert $.values.prometheusRule.without }}
      {{- $_ := set $group "rules" (without $group.rules .) }}
    {{- end }}
  {{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "weir.metadata" (list . .values.prometheusRule.labels) }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}

{{- if .values.dashboards.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "weir.metadata" (list . .values.dashboards.labels) }}
data: {{- (.files.Glob "dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
{{- end }}
