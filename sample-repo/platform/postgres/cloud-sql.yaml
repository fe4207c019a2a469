# A PostgresInstance on Google Cloud: a server, a database, and a user with a password of its own.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: postgres-cloud-sql
  labels:
    provider: gcp
spec:
  compositeTypeRef:
    apiVersion: platform.example.com/v1alpha1
    kind: XPostgresInstance
  mode: Pipeline
  pipeline:
    # Cloud SQL makes no password. This one is made once, and goes to the secret store.
    - step: password
      functionRef:
        name: function-go-templating
      input:
        apiVersion: gotemplating.fn.crossplane.io/v1beta1
        kind: GoTemplate
        source: Inline
        inline:
          template: |
            {{ $stored := dig "resources" "password" "resource" "data" "password" "" .observed }}
            apiVersion: v1
            kind: Secret
            metadata:
              name: {{ .observed.composite.resource.metadata.name }}-password
              namespace: platform
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: password
                gotemplating.fn.crossplane.io/ready: "True"
            data:
              password: {{ $stored | default (randAlphaNum 30 | b64enc) }}

    - step: resources
      functionRef:
        name: function-patch-and-transform
      input:
        apiVersion: pt.fn.crossplane.io/v1beta1
        kind: Resources
        patchSets:
          - name: deletion-policy
            patches:
              - fromFieldPath: spec.parameters.deletionPolicy
                toFieldPath: spec.deletionPolicy
        resources:
          - name: server
            base:
              apiVersion: sql.gcp.upbound.io/v1beta2
              kind: DatabaseInstance
              spec:
                forProvider:
                  databaseVersion: POSTGRES_16
                  settings:
                    edition: ENTERPRISE
                    backupConfiguration:
                      enabled: true
                    ipConfiguration:
                      sslMode: ENCRYPTED_ONLY
            patches:
              - type: PatchSet
                patchSetName: deletion-policy
              # The guard is lifted only where the claim has asked for deletion.
              - fromFieldPath: spec.parameters.deletionPolicy
                toFieldPath: spec.forProvider.deletionProtection
                transforms:
                  - type: map
                    map: {Delete: false, Orphan: true}
              - fromFieldPath: spec.parameters.region
                toFieldPath: spec.forProvider.region
              - fromFieldPath: spec.parameters.size
                toFieldPath: spec.forProvider.settings.tier
                transforms:
                  - type: map
                    map: {small: db-custom-1-3840, medium: db-custom-2-7680, large: db-custom-8-30720}
              - type: ToCompositeFieldPath
                fromFieldPath: status.atProvider.publicIpAddress
                toFieldPath: status.host
            connectionDetails:
              - {name: host, type: FromFieldPath, fromFieldPath: status.atProvider.publicIpAddress}
              - {name: port, type: FromValue, value: "5432"}

          - name: database
            base:
              apiVersion: sql.gcp.upbound.io/v1beta1
              kind: Database
              metadata:
                annotations:
                  crossplane.io/external-name: app
              spec:
                forProvider:
                  instanceSelector:
                    matchControllerRef: true
            patches:
              - type: PatchSet
                patchSetName: deletion-policy
            connectionDetails:
              - {name: database, type: FromValue, value: app}

          - name: user
            base:
              apiVersion: sql.gcp.upbound.io/v1beta2
              kind: User
              metadata:
                annotations:
                  crossplane.io/external-name: app
              spec:
                forProvider:
                  instanceSelector:
                    matchControllerRef: true
                  passwordSecretRef: {namespace: platform, key: password}
                writeConnectionSecretToRef: {namespace: platform}
            patches:
              - type: PatchSet
                patchSetName: deletion-policy
              - fromFieldPath: metadata.name
                toFieldPath: spec.forProvider.passwordSecretRef.name
                transforms:
                  - type: string
                    string: {type: Format, fmt: "%s-password"}
              - fromFieldPath: metadata.name
                toFieldPath: spec.writeConnectionSecretToRef.name
                transforms:
                  - type: string
                    string: {type: Format, fmt: "%s-user"}
            connectionDetails:
              - {name: username, type: FromValue, value: app}
              - {name: password, type: FromConnectionSecretKey, fromConnectionSecretKey: password}
