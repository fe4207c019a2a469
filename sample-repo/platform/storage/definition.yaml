# A storage API in Crossplane's v2 form: there is no claim, and the composite itself has a namespace.
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: storages.platform.example.com
spec:
  scope: Namespaced
  group: platform.example.com
  names:
    kind: Storage
    plural: storages
  versions:
    - name: v1alpha1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                region:
                  type: string
                  default: eu-west-1
                versioned:
                  type: boolean
                  default: false
            status:
              type: object
              properties:
                bucket:
                  type: string
