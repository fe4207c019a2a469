{{- if and .Values.rbac.create (eq .Values.secrets.store "kubernetes") }}
{{- $kind := ternary "ClusterRole" "Role" .Values.secrets.clusterWide }}
{{- $namespaces := append .Values.secrets.namespaces "trueup-system" | uniq }}
{{- /* With the release's namespace, since releases of one name may meet here. */}}
{{- $name := printf "%s:%s" .Release.Namespace (include "trueup.name" .) }}
{{- range $namespace := ternary (list "") $namespaces .Values.secrets.clusterWide }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name | quote }}
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "trueup.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name | quote }}
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "trueup.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name | quote }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "trueup.serviceAccount" $ }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
