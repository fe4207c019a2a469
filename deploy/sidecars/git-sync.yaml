# Trueup beside git-sync, which holds the Git credentials.
# A directory has no history, so every deletion waits for `trueup approve`, and pull requests get no plan.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: infra
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: infra
spec:
  # One agent serves one state.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: infra}
  template:
    metadata:
      labels: {app: infra}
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
        - name: git-sync
          # Put the Kubernetes project's registry, or your mirror of it, in front.
          image: git-sync/git-sync:v4.4.2
          args:
            - --repo=https://example.com/team/infra
            - --ref=main
            - --root=/git
            - --link=current
            # By default the old tree goes at once, and a read that was under way has to begin again.
            - --stale-worktree-timeout=1m
            - --max-failures=-1
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: git, mountPath: /git}
            - {name: git-tmp, mountPath: /tmp}
        - name: trueup
          image: trueup:0.1.0
          args:
            - run
            - --dir=/git/current
            - --owner=platform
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
            # The root, and not the link: a subPath would stay on the first commit, and then vanish.
            - {name: git, mountPath: /git, readOnly: true}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: infra}
        - {name: tmp, emptyDir: {}}
        - {name: git, emptyDir: {}}
        - {name: git-tmp, emptyDir: {}}
