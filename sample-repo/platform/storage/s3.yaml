# A Storage is a private bucket, and a secret that tells the application where it is.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: storage-s3
spec:
  compositeTypeRef:
    apiVersion: platform.example.com/v1alpha1
    kind: Storage
  mode: Pipeline
  pipeline:
    - step: resources
      functionRef:
        name: function-go-templating
      input:
        apiVersion: gotemplating.fn.crossplane.io/v1beta1
        kind: GoTemplate
        source: Inline
        inline:
          template: |
            {{ $xr := .observed.composite.resource }}
            apiVersion: s3.aws.m.upbound.io/v1beta1
            kind: Bucket
            metadata:
              annotations:
                {{ setResourceNameAnnotation "bucket" }}
            spec:
              forProvider:
                region: {{ $xr.spec.region }}
                tags:
                  team: {{ $xr.metadata.namespace | quote }}
            ---
            apiVersion: s3.aws.m.upbound.io/v1beta1
            kind: BucketPublicAccessBlock
            metadata:
              annotations:
                {{ setResourceNameAnnotation "private" }}
            spec:
              forProvider:
                region: {{ $xr.spec.region }}
                bucketSelector:
                  matchControllerRef: true
                blockPublicAcls: true
                blockPublicPolicy: true
                ignorePublicAcls: true
                restrictPublicBuckets: true
            ---
            apiVersion: s3.aws.m.upbound.io/v1beta1
            kind: BucketVersioning
            metadata:
              annotations:
                {{ setResourceNameAnnotation "versioning" }}
            spec:
              forProvider:
                region: {{ $xr.spec.region }}
                bucketSelector:
                  matchControllerRef: true
                versioningConfiguration:
                  status: {{ ternary "Enabled" "Suspended" $xr.spec.versioned }}

            {{ with dig "resources" "bucket" "resource" "status" "atProvider" "id" "" .observed }}
            ---
            apiVersion: v1
            kind: Secret
            metadata:
              name: {{ $xr.metadata.name }}-storage
              annotations:
                {{ setResourceNameAnnotation "secret" }}
            stringData:
              bucket: {{ quote . }}
              region: {{ $xr.spec.region }}
            ---
            apiVersion: {{ $xr.apiVersion }}
            kind: {{ $xr.kind }}
            status:
              bucket: {{ quote . }}
            {{ end }}

    - step: ready
      functionRef:
        name: function-auto-ready
