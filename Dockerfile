# The compiler runs on the builder's own platform, so that no emulator is needed.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /weir .

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /weir /weir
# A number, since Kubernetes cannot tell that a name is not root.
USER 65532:65532
EXPOSE 8080 9347
HEALTHCHECK --interval=10s --timeout=6s --start-period=1m CMD ["/weir", "health"]
ENTRYPOINT ["/weir"]
