# Trueup beside an application, which reads the connection secret of its database from their volume.
# The database's manifest has `writeConnectionSecretToRef: {namespace: shop, name: db}`.
# Containers of a pod share its service account, and so the cloud role that is bound to it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: shop
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  # One agent serves one state.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: shop
          image: shop:1.0
          # The files come one by one once the database is ready, so wait for each that is needed.
          command: [sh, -c]
          args:
            - |
              for key in endpoint username password; do
                until [ -s "/secrets/db/$key" ]; do sleep 2; done
              done
              exec shop
          securityContext:
            # Another user than the agent's. It reads through the pod's fsGroup.
            runAsUser: 20000
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # The kubelet makes this folder setgid and readable by the fsGroup, which tells Trueup to share
            # what it writes there. The state and the other namespaces stay out of sight.
            - {name: data, subPath: secrets/shop, mountPath: /secrets, readOnly: true}
        - name: trueup
          image: trueup:0.1.0
          args:
            - run
            - --repo=https://example.com/team/shop
            - --path=infra
            - --owner=shop
          startupProbe:
            httpGet: {path: /healthz, port: 8080}
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: 8080}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/trueup}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: shop}
        - {name: tmp, emptyDir: {}}
