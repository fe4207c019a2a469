# What a team commits, given the APIs in platform/. `trueup trace storage/indexes` shows what it became.
apiVersion: platform.example.com/v1alpha1
kind: Storage
metadata:
  name: indexes
  namespace: search
spec:
  versioned: true
