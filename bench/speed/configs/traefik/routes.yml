http:
  routers:
{{- range .Routes}}
    r{{.}}: {rule: "PathPrefix(`/r{{.}}/`)", service: app}
{{- end}}
    app:
      rule: PathPrefix(`/`)
      service: app
{{- if .TLS}}
      tls: {}
{{- end}}
{{- if .Limit}}
      middlewares: [limit]
  middlewares:
    limit:
      inFlightReq:
        amount: {{.Limit}}
{{- end}}
  services:
    app:
      loadBalancer:
        servers:
{{- range .Spread .Backend}}
          - url: "http://{{.}}"
{{- end}}
{{- if .TLS}}
tls:
  stores:
    default:
      defaultCertificate: {certFile: ../tls.pem, keyFile: ../tls.pem}
{{- end}}
