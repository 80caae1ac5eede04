http:
  routers:
    app:
      rule: PathPrefix(`/`)
      service: app
{{- if .Refuse}}
      middlewares: [limit]
  middlewares:
    limit:
      inFlightReq:
        amount: 1
{{- end}}
  services:
    app:
      loadBalancer:
        servers:
          - url: "http://{{.Backend}}"
