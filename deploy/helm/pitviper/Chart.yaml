apiVersion: v2
name: pitviper
description: A self-hosted search cluster for images
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
