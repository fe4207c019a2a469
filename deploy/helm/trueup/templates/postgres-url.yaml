{{- if .Values.postgres.url }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "trueup.name" . }}-postgres
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "trueup.labels" . | nindent 4 }}
data:
  {{ .Values.postgres.key }}: {{ b64enc .Values.postgres.url }}
{{- end }}
