{{- include "trueup.checks" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "trueup.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    # A volume serves one agent at a time, and two versions should not share a state.
    type: Recreate
  selector:
    matchLabels:
      {{- include "trueup.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "trueup.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        # So that a new URL restarts the pods.
        checksum/postgres: {{ sha256sum .Values.postgres.url | trunc 8 | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "trueup.serviceAccount" . }}
      automountServiceAccountToken: {{ eq .Values.secrets.store "kubernetes" }}
      # A Service's variables would begin with TRUEUP_, like the flags'.
      enableServiceLinks: false
      # Writes in flight get 20 s to end.
      terminationGracePeriodSeconds: 40
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . | quote }}
        {{- end }}
      {{- end }}
      containers:
        - name: trueup
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run]
          env:
            {{- include "trueup.environment" . | trim | nindent 12 }}
          {{- with .Values.envFromSecrets }}
          envFrom:
            {{- range . }}
            - secretRef: {name: {{ . | quote }}}
            {{- end }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 10
            timeoutSeconds: 10
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/trueup}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.repo.ssh.existingSecret }}
            - {name: ssh, mountPath: /etc/trueup/ssh, readOnly: true}
            {{- end }}
            {{- if .Values.forge.githubApp.existingSecret }}
            - {name: github-app, mountPath: /etc/trueup/github-app, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: data
          {{- if include "trueup.hasVolume" . }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "trueup.name" .) }}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: tmp
          emptyDir: {}
        {{- with .Values.repo.ssh.existingSecret }}
        - name: ssh
          # Mode 0440. ssh accepts a key that the group can read, since root owns it.
          secret: {secretName: {{ . | quote }}, defaultMode: 288}
        {{- end }}
        {{- with .Values.forge.githubApp.existingSecret }}
        - name: github-app
          secret: {secretName: {{ . | quote }}, defaultMode: 288}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- if gt (int .Values.replicas) 1 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "trueup.selector" . | nindent 14 }}
      {{- end }}
      {{- range $field := list "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
