{{- define "trueup.environment" -}}
{{- $v := .Values }}
{{- $plain := dict
  "TRUEUP_OWNER" $v.owner
  "TRUEUP_REPO" $v.repo.url
  "TRUEUP_BRANCH" $v.repo.branch
  "TRUEUP_PATH" $v.repo.path
  "TRUEUP_LISTEN" "0.0.0.0:8080"
  "TRUEUP_OBSERVE_ONLY" (toString $v.observeOnly)
  "TRUEUP_INTERVAL" $v.interval
  "TRUEUP_DRIFT_INTERVAL" $v.driftInterval
  "TRUEUP_MAX_DELETES" (toString (int $v.maxDeletes))
  "TRUEUP_LOG_LEVEL" $v.logLevel
  "TRUEUP_SECRETS" (ternary "/var/lib/trueup/secrets" $v.secrets.store (eq $v.secrets.store "directory"))
  "TRUEUP_FORGE" $v.forge.kind
  "TRUEUP_FORGE_URL" $v.forge.url
  "TRUEUP_FORGE_REPO" $v.forge.repo
  "TRUEUP_PUBLIC_URL" $v.web.publicUrl
}}
{{- $secret := dict
  "TRUEUP_GIT_TOKEN" $v.repo.token
  "TRUEUP_FORGE_TOKEN" $v.forge.token
  "TRUEUP_WEBHOOK_SECRET" $v.forge.webhookSecret
  "TRUEUP_WEB_TOKEN" $v.web.token
  "TRUEUP_NOTIFY" $v.notify
}}
{{- if include "trueup.hasPostgres" . }}
  {{- $name := $v.postgres.existingSecret | default (printf "%s-postgres" (include "trueup.name" .)) }}
  {{- $_ := set $secret "TRUEUP_STATE" (dict "existingSecret" $name "key" $v.postgres.key) }}
  {{- $_ := set $plain "TRUEUP_CACHE" "/var/lib/trueup/cache" }}
{{- else }}
  {{- $_ := set $plain "TRUEUP_STATE" "/var/lib/trueup/state" }}
{{- end }}
{{- if $v.repo.ssh.existingSecret }}
  {{- $_ := set $plain "TRUEUP_SSH_KEY" "/etc/trueup/ssh/identity" }}
  {{- $_ := set $plain "TRUEUP_KNOWN_HOSTS" "/etc/trueup/ssh/known_hosts" }}
{{- end }}
{{- with $v.forge.githubApp.id }}
  {{- /* A number in a values file is a float, which would print as 1.234567e+06. */}}
  {{- $_ := set $plain "TRUEUP_GITHUB_APP_ID" (ternary . (toString (int64 .)) (kindIs "string" .)) }}
  {{- $_ := set $plain "TRUEUP_GITHUB_APP_KEY" (printf "/etc/trueup/github-app/%s" $v.forge.githubApp.key) }}
{{- end }}
{{- range $name, $value := $v.env }}
  {{- if or (get $plain $name) (dig $name "existingSecret" "" $secret) }}
    {{- fail (printf "env.%s is set by another of the chart's values; use that one" $name) }}
  {{- end }}
  {{- $_ := set $plain $name (toString $value) }}
{{- end }}
{{- range $name, $value := $plain }}
{{- if $value }}
- name: {{ $name }}
  value: {{ $value | quote }}
{{- end }}
{{- end }}
{{- range $name, $from := $secret }}
{{- if $from.existingSecret }}
- name: {{ $name }}
  valueFrom:
    secretKeyRef: {name: {{ $from.existingSecret | quote }}, key: {{ $from.key | quote }}}
{{- end }}
{{- end }}
{{- end }}
