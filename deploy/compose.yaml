# TRUEUP_REPO=https://example.com/team/infra TRUEUP_OWNER=platform docker compose -f deploy/compose.yaml up -d
name: trueup

services:
  trueup:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: trueup:0.1.0
    restart: unless-stopped
    environment:
      TRUEUP_REPO: ${TRUEUP_REPO:?give the URL of the Git repository}
      TRUEUP_OWNER: ${TRUEUP_OWNER:?give the name that marks resources as ours}
      # Each of these is passed on only if it is set.
      TRUEUP_BRANCH:
      TRUEUP_PATH:
      TRUEUP_OBSERVE_ONLY:
      TRUEUP_GIT_TOKEN:
      TRUEUP_FORGE:
      TRUEUP_FORGE_TOKEN:
      TRUEUP_WEBHOOK_SECRET:
      TRUEUP_WEB_TOKEN:
      TRUEUP_PUBLIC_URL:
      TRUEUP_NOTIFY:
      AWS_REGION:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      # It holds generated passwords, so never `down --volumes` without a backup.
      - data:/var/lib/trueup
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 2g
    # Writes in flight get 20 s to end.
    stop_grace_period: 40s

volumes:
  data:
