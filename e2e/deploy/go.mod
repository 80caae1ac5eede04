module github.com/weir/weir/e2e/deploy

go 1.26.0

require (
	github.com/grafana/grafana-foundation-sdk/go v0.0.22
	github.com/weir/weir v0.0.0
	github.com/stretchr/testify v1.12.1
	go.yaml.in/yaml/v3 v3.0.5
)

require github.com/dustin/go-humanize v1.1.0 // indirect

replace github.com/weir/weir => ../..
