# Required. Marks what is this repository's: up to 63 of a-z, 0-9, - and _. It cannot be changed later.
owner: ""

repo:
  # Required. HTTPS or SSH.
  url: ""
  # The repository's default, if empty.
  branch: ""
  path: ""
  # For HTTPS. The forge's token serves, if there is none.
  token: {existingSecret: "", key: git-token}
  # For SSH: a Secret with the keys `identity` and `known_hosts`.
  ssh: {existingSecret: ""}

# Where you have pushed the image that deploy/Dockerfile builds.
image:
  repository: trueup
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Report differences, and write nothing to the cloud.
observeOnly: false
interval: 10s
driftInterval: 60s
maxDeletes: 5
logLevel: info

# More than one needs `postgres`, and a `secrets.store` other than directory.
replicas: 1

# Without either of these, the state is SQLite, on the volume.
postgres:
  # Prefer existingSecret if it has a password.
  url: ""
  existingSecret: ""
  key: postgres-url

secrets:
  # directory (on the volume), kubernetes, or aws-secretsmanager[:PREFIX], which needs env.AWS_REGION.
  store: directory
  # For kubernetes: where manifests may read and write Secrets. Whoever can push can use every Secret
  # there. Trueup's own entries are in trueup-system, which manifests cannot name. All must exist.
  namespaces: [default]
  # Every namespace, in place of that list.
  clusterWide: false

# For SQLite and the directory store. `helm uninstall` leaves the claim.
persistence:
  existingClaim: ""
  storageClass: ""
  size: 5Gi

forge:
  # github, gitlab or gitea. These three are inferred from repo.url where they can be.
  kind: ""
  url: ""
  repo: ""
  token: {existingSecret: "", key: forge-token}
  webhookSecret: {existingSecret: "", key: webhook-secret}
  # In place of a token.
  githubApp: {id: "", existingSecret: "", key: github-app-key}

web:
  # Opens the dashboard and the API. Without it, only the probes, /metrics and /webhook answer.
  token: {existingSecret: "", key: web-token}
  # Where people reach the dashboard. Commit statuses link to it.
  publicUrl: ""

# Apprise URLs.
notify: {existingSecret: "", key: notify}

serviceAccount:
  create: true
  name: ""
  # IRSA:               eks.amazonaws.com/role-arn: arn:aws:iam::ACCOUNT:role/ROLE
  # Workload Identity:  iam.gke.io/gcp-service-account: NAME@PROJECT.iam.gserviceaccount.com
  annotations: {}

rbac:
  create: true

service:
  type: ClusterIP
  port: 8080
  annotations: {}

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

resources:
  requests: {cpu: 100m, memory: 512Mi}
  limits: {memory: 2Gi}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  # Otherwise each start would open every file on the volume to the group.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# More variables, by name. Every flag has one.
env: {}
# Secrets whose every key becomes a variable, such as AWS_ACCESS_KEY_ID.
envFromSecrets: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
