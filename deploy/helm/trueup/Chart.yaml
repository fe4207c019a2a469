apiVersion: v2
name: trueup
description: Keeps a cloud true to a Git repository of Crossplane manifests
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
