# Enough of an HTTPRoute to be like the real one where it matters: lists that are written whole, with defaults inside.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: httproutes.gateway.networking.k8s.io
  annotations: {api-approved.kubernetes.io: "unapproved, for tests"}
spec:
  group: gateway.networking.k8s.io
  names: {kind: HTTPRoute, plural: httproutes}
  scope: Namespaced
  versions:
    - &version
      name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              properties:
                hostnames: {type: array, items: {type: string}}
                parentRefs:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      kind: {type: string, default: Gateway}
                rules:
                  type: array
                  items:
                    type: object
                    properties:
                      timeouts:
                        type: object
                        properties: {request: {type: string}}
                      backendRefs:
                        type: array
                        items:
                          type: object
                          properties:
                            name: {type: string}
                            port: {type: integer, maximum: 65535}
                            weight: {type: integer, default: 1}
    - {<<: *version, name: v1beta1, storage: false}
