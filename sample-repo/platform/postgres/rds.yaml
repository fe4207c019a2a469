# The same PostgresInstance, on AWS.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: postgres-rds
  labels:
    provider: aws
spec:
  compositeTypeRef:
    apiVersion: platform.example.com/v1alpha1
    kind: XPostgresInstance
  mode: Pipeline
  pipeline:
    - step: resources
      functionRef:
        name: function-patch-and-transform
      input:
        apiVersion: pt.fn.crossplane.io/v1beta1
        kind: Resources
        resources:
          - name: server
            base:
              apiVersion: rds.aws.upbound.io/v1beta3
              kind: Instance
              spec:
                forProvider:
                  engine: postgres
                  engineVersion: "16.4"
                  allocatedStorage: 20
                  storageEncrypted: true
                  backupRetentionPeriod: 7
                  dbName: app
                  username: app
                  autoGeneratePassword: true
                  passwordSecretRef: {namespace: platform, key: password}
                writeConnectionSecretToRef: {namespace: platform}
            patches:
              - fromFieldPath: spec.parameters.deletionPolicy
                toFieldPath: spec.deletionPolicy
              - fromFieldPath: spec.parameters.region
                toFieldPath: spec.forProvider.region
              - fromFieldPath: spec.parameters.size
                toFieldPath: spec.forProvider.instanceClass
                transforms:
                  - type: map
                    map: {small: db.t4g.small, medium: db.m7g.large, large: db.m7g.2xlarge}
              - fromFieldPath: metadata.name
                toFieldPath: spec.forProvider.identifier
              - fromFieldPath: metadata.name
                toFieldPath: spec.forProvider.finalSnapshotIdentifier
                transforms:
                  - type: string
                    string: {type: Format, fmt: "%s-final"}
              - fromFieldPath: metadata.name
                toFieldPath: spec.forProvider.passwordSecretRef.name
                transforms:
                  - type: string
                    string: {type: Format, fmt: "%s-password"}
              - fromFieldPath: metadata.name
                toFieldPath: spec.writeConnectionSecretToRef.name
                transforms:
                  - type: string
                    string: {type: Format, fmt: "%s-server"}
              - type: ToCompositeFieldPath
                fromFieldPath: status.atProvider.address
                toFieldPath: status.host
            connectionDetails:
              - {name: host, type: FromConnectionSecretKey, fromConnectionSecretKey: host}
              - {name: port, type: FromConnectionSecretKey, fromConnectionSecretKey: port}
              - {name: username, type: FromConnectionSecretKey, fromConnectionSecretKey: username}
              - {name: password, type: FromConnectionSecretKey, fromConnectionSecretKey: password}
              - {name: database, type: FromValue, value: app}
