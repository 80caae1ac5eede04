{{- define "weir.autoscaling" -}}
{{- $scaling := .values.autoscaling }}
{{- $target := dict "apiVersion" .workload.apiVersion "kind" .workload.kind "name" .workload.metadata.name }}
{{- if eq $scaling.with "hpa" }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ include "weir.metadata" (list . dict) }}
spec:
  scaleTargetRef: {{ toJson $target }}
  minReplicas: {{ $scaling.minReplicas }}
  maxReplicas: {{ $scaling.maxReplicas }}
  metrics:
    - type: Pods
      pods:
        metric: {name: weir_load}
        target: {type: AverageValue, averageValue: {{ $scaling.targetLoad | quote }}}
{{- else if eq $scaling.with "keda" }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
{{ include "weir.metadata" (list . dict) }}
spec:
  scaleTargetRef: {{ toJson $target }}
  minReplicaCount: {{ $scaling.minReplicas }}
  maxReplicaCount: {{ $scaling.maxReplicas }}
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: {{ $scaling.prometheusAddress | quote }}
        query: sum(max by (instance) (weir_load{job={{ quote .job }}}))
        threshold: {{ $scaling.targetLoad | quote }}
        # With no data, keep the replicas rather than take it for no load.
        ignoreNullValues: "false"
{{- end }}
{{- end }}
