{{- if and (ne .Values.service.type "ClusterIP") (regexMatch `(?i)private` (join "," .Values.weir.trustedProxies)) }}
{{- fail "weir.trustedProxies may not say private when service.type is not ClusterIP: outside clients arrive from a node's address, and could forge X-Forwarded-For. List your proxies' ranges, or only loopback" }}
{{- end -}}
apiVersion: v1
kind: Service
{{ include "chart.metadata" . }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "chart.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: {{ .Values.weir.portName | quote }}
