{{- define "trueup.checks" -}}
{{- if not .Values.repo.url }}
  {{- fail "repo.url is required: the Git repository to follow" }}
{{- end }}
{{- if not .Values.owner }}
  {{- fail "owner is required: the name that marks resources as this repository's" }}
{{- end }}
{{- if regexMatch "^https?://[^/]*:[^/]*@" .Values.repo.url }}
  {{- fail "repo.url has a password in it; put that in a Secret, and set repo.token.existingSecret" }}
{{- end }}
{{- if and .Values.postgres.url .Values.postgres.existingSecret }}
  {{- fail "give postgres.url or postgres.existingSecret, not both" }}
{{- end }}
{{- if gt (int .Values.replicas) 1 }}
  {{- if not (include "trueup.hasPostgres" .) }}
    {{- fail "more than one replica needs PostgreSQL: set postgres.url or postgres.existingSecret" }}
  {{- end }}
  {{- if eq .Values.secrets.store "directory" }}
    {{- fail "more than one replica needs a shared secret store: set secrets.store to kubernetes or aws-secretsmanager" }}
  {{- end }}
{{- end }}
{{- if and (eq .Values.secrets.store "kubernetes") (ne .Release.Namespace "trueup-system") }}
  {{- if or .Values.secrets.clusterWide (has .Release.Namespace .Values.secrets.namespaces) }}
    {{- fail "manifests could name the agent's own Secrets in this namespace; install into trueup-system" }}
  {{- end }}
{{- end }}
{{- if ne (empty .Values.forge.githubApp.id) (empty .Values.forge.githubApp.existingSecret) }}
  {{- fail "a GitHub App needs both forge.githubApp.id and forge.githubApp.existingSecret" }}
{{- end }}
{{- if not (or .Values.serviceAccount.create .Values.serviceAccount.name) }}
  {{- fail "without serviceAccount.create, set serviceAccount.name to one that exists" }}
{{- end }}
{{- end }}
