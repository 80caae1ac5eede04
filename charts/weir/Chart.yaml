apiVersion: v2
name: weir
description: Runs an HTTP app behind weir, or weir alone as a gateway.
version: 0.1.0
dependencies:
  - name: weir-library
    alias: weir
    version: 0.1.0
    repository: file://../weir-library
