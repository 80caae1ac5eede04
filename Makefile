modules := $(dir $(shell find . -name go.mod))

# Node's types are installed beside TypeScript.
node_types = $(dir $(realpath $(shell command -v tsc)))../../@types

# Runs a command in each of the given modules.
each = @set -e; for module in $(1); do echo "$$module: $(2)"; (cd $$module && $(2)); done

.PHONY: build test race lint check

build:
	CGO_ENABLED=0 go build -trimpath -o weir .

test:
	$(call each,$(modules),go test -count 1 -parallel 4 -timeout 8m ./...)

# The deployment tests drive other programs, and give the detector nothing new to see.
race:
	$(call each,$(filter-out ./e2e/deploy/,$(modules)),go test -count 1 -parallel 4 -timeout 8m -race ./...)

lint:
	$(call each,$(modules),go mod tidy -diff)
	$(call each,$(modules),go vet ./...)
	$(call each,$(modules),GOOS=darwin go vet ./...)
	$(call each,$(modules),golangci-lint run)
	GOOS=darwin go build -o /dev/null .
	tsc -p internal/admin
	tsc --checkJs --allowJs --noEmit --strict --module nodenext --typeRoots $(node_types) bench/tune/apps/*.cjs

check: lint test race
