apiVersion: v2
name: weir-library
type: library
description: Adds weir to a Deployment or StatefulSet of your own chart.
version: 0.1.0
