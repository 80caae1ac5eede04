{{- define "weir.policies" -}}
{{- if .values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "weir.metadata" (list . dict) }}
spec:
  selector: {{ toJson .workload.spec.selector }}
  maxUnavailable: {{ .values.podDisruptionBudget.maxUnavailable }}
{{- end }}

{{- if .values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "weir.metadata" (list . dict) }}
spec:
  podSelector: {{ toJson .workload.spec.selector }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ .values.port }}}]
      from: {{ toJson .values.networkPolicy.from }}
    {{- with .values.networkPolicy.adminFrom }}
    - ports: [{port: {{ $.values.adminPort }}}]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
