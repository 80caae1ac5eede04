global:
  checkNewVersion: false
  sendAnonymousUsage: false
log:
  level: ERROR
entryPoints:
  front:
    address: "{{.Listen}}"
serversTransport:
  maxIdleConnsPerHost: 256
providers:
  file:
    filename: routes.yml
    watch: false
