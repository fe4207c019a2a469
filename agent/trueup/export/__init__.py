"""What the cloud has, as manifests. Nothing here writes to a cloud, the state or the secret store."""
