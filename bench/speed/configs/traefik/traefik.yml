global:
  checkNewVersion: false
  sendAnonymousUsage: false
log:
  level: ERROR
{{- if .Log}}
accessLog:
  filePath: access.log
  bufferingSize: 100
{{- end}}
entryPoints:
  front:
    address: "{{.Listen}}"
serversTransport:
  maxIdleConnsPerHost: {{.Keep}}
providers:
  file:
    filename: routes.yml
    watch: false
