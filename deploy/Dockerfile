# From the root of the repository:
#   docker build --file deploy/Dockerfile --tag trueup:0.1.0 .
# It runs with a read-only root, given a volume at /var/lib/trueup and a tmpfs at /tmp.

# Debian 13 or later, or an image that is built on it.
ARG BASE=debian:trixie-slim

FROM ${BASE} AS runtime
# tini reaps what a Git that timed out leaves behind. ssh runs only for a user who has a name.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates git kustomize libseccomp2 openssh-client python3 tini \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 trueup \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/trueup --shell /usr/sbin/nologin trueup \
    && install --directory --owner 10001 --group 10001 --mode 0750 /var/lib/trueup

FROM runtime AS build
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends python3-venv
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY agent agent
COPY providers providers
COPY sample-repo sample-repo
# Add kcl for Compositions in that language.
ARG EXTRAS=kubernetes,notify,postgres
RUN python3 -m venv /opt/trueup \
    && /opt/trueup/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]" \
    && /opt/trueup/bin/pip uninstall --yes pip

FROM runtime
COPY --from=build /opt/trueup /opt/trueup
COPY deploy/healthcheck.py /opt/trueup/healthcheck.py
ENV PATH=/opt/trueup/bin:/usr/local/bin:/usr/bin:/bin \
    TRUEUP_STATE=/var/lib/trueup/state \
    TRUEUP_SECRETS=/var/lib/trueup/secrets \
    TRUEUP_CACHE=/var/lib/trueup/cache \
    TRUEUP_LISTEN=0.0.0.0:8080
USER 10001:10001
WORKDIR /var/lib/trueup
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s CMD ["python3", "-I", "/opt/trueup/healthcheck.py"]
ENTRYPOINT ["tini", "--", "trueup"]
CMD ["run"]
