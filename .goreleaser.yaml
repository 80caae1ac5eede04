version: 2
project_name: weir

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]

archives:
  - formats: [tar.gz]
    files: [README*, CHANGELOG*, docs/*]

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    description: Sidecar proxy that finds how much work an HTTP app can do, and keeps it there
    maintainer: The weir maintainers
    section: httpd
    contents:
      - src: packaging/weir.service
        dst: /lib/systemd/system/weir.service
      - src: packaging/weir.env
        dst: /etc/default/weir
        type: config|noreplace
        file_info: {mode: 0600} # it may come to hold the admin token
    scripts:
      postinstall: packaging/postinst
      preremove: packaging/prerm

changelog:
  disable: true # CHANGELOG.md is written by hand
