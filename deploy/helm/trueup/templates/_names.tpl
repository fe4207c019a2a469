{{- define "trueup.name" -}}
{{- ternary .Release.Name (printf "%s-trueup" .Release.Name) (contains "trueup" .Release.Name) -}}
{{- end }}

{{- define "trueup.selector" -}}
app.kubernetes.io/name: trueup
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "trueup.labels" -}}
{{ include "trueup.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "trueup.metadata" -}}
name: {{ include "trueup.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "trueup.labels" . | nindent 2 }}
{{- end }}

{{- define "trueup.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "trueup.name" .) -}}
{{- end }}

{{/* Each of these two is empty for no. */}}
{{- define "trueup.hasPostgres" -}}
{{- if or .Values.postgres.url .Values.postgres.existingSecret }}yes{{ end -}}
{{- end }}

{{- define "trueup.hasVolume" -}}
{{- if or (not (include "trueup.hasPostgres" .)) (eq .Values.secrets.store "directory") }}yes{{ end -}}
{{- end }}
