# The platform team's PostgreSQL API: all that a developer may choose, and what they get if they do not.
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xpostgresinstances.platform.example.com
spec:
  group: platform.example.com
  names:
    kind: XPostgresInstance
    plural: xpostgresinstances
  claimNames:
    kind: PostgresInstance
    plural: postgresinstances
  # A claim gets RDS instead with `compositionSelector: {matchLabels: {provider: aws}}`.
  defaultCompositionRef:
    name: postgres-cloud-sql
  connectionSecretKeys: [host, port, database, username, password]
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
              required: [parameters]
              properties:
                parameters:
                  type: object
                  required: [region]
                  properties:
                    size:
                      type: string
                      enum: [small, medium, large]
                      default: small
                    region:
                      type: string
                      x-kubernetes-validations:
                        - rule: self == oldSelf
                          message: a database cannot move to another region
                    deletionPolicy:
                      description: What becomes of the database when the claim is removed from Git.
                      type: string
                      enum: [Delete, Orphan]
                      default: Orphan
            status:
              type: object
              properties:
                host:
                  type: string
