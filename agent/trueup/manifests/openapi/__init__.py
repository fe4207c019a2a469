"""The schemas of XRDs: the dialect of OpenAPI that Kubernetes calls structural."""
