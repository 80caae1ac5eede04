# Runs a command in every Go module of the repository.
each = @set -e; for module in $(dir $(shell find . -name go.mod)); do echo "$$module: $(1)"; (cd $$module && $(1)); done

.PHONY: build test race lint check

build:
	CGO_ENABLED=0 go build -trimpath -o weir .

test:
	$(call each,go test -timeout 10m ./...)

race:
	$(call each,go test -timeout 10m -race ./...)

lint:
	$(call each,go mod tidy -diff)
	$(call each,go vet ./...)
	$(call each,GOOS=darwin go build -o /dev/null ./...)
	$(call each,golangci-lint run)

check: lint test race
