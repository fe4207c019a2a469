"""A path with a kustomization: `inputs` finds the files that it names, and `build` runs kustomize on them."""
