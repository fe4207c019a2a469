"""From a ProviderConfig to a cluster. No message quotes a kubeconfig, which is mostly keys."""

import ssl
from collections.abc import Mapping
from typing import Any

import httpx2
import yaml
from lightkube import ConfigError, KubeConfig
from lightkube.config.client_adapter import Client, ConnectionParams

from trueup.sdk import Denied, Values, get_path
from trueup_kubernetes.cluster import Cluster

# Whoever can write a secret must not thereby run a command, or have a file of this machine sent somewhere.
_SELF_CONTAINED = {
    "cluster": {"server", "certificate-authority-data", "insecure-skip-tls-verify", "disable-compression"},
    "user": {"token", "username", "password", "client-certificate-data", "client-key-data"},
}
_REFUSED = {
    **dict.fromkeys(("exec", "auth-provider"), "would run a command on the agent's machine"),
    **dict.fromkeys(
        ("tokenFile", "certificate-authority", "client-certificate", "client-key"),
        "would read a file of the agent's machine",
    ),
    **dict.fromkeys(
        ("as", "as-groups", "as-uid", "as-user-extra", "proxy-url", "tls-server-name"), "cannot be honoured"
    ),
}
_ADVICE = (
    "Embed a token or a key, or give the agent this kubeconfig itself and use the source InjectedIdentity"
)


def connect(config: Values | None, secrets: Mapping[str, str]) -> Cluster:
    text = secrets.get("credentials.secretRef")
    from_secret = get_path(config, ("credentials", "source")) == "Secret"
    if from_secret != (text is not None):
        raise Denied("a ProviderConfig has credentials.secretRef if its source is Secret, and only then")
    whose = "the kubeconfig in the secret" if text else "the agent's own kubeconfig"
    try:
        chosen = (KubeConfig.from_dict(_self_contained(text)) if text else KubeConfig.from_env()).get()
        if chosen is None or chosen.user is None:
            raise ConfigError("its context has no user")
        http = Client(chosen, ConnectionParams(timeout=httpx2.Timeout(30, connect=10)))
    except ssl.SSLError:
        raise Denied(f"{whose} has a certificate or a key that cannot be read") from None
    except (ConfigError, OSError) as error:
        raise Denied(f"{whose} cannot be used: {error}") from None
    except (yaml.YAMLError, httpx2.InvalidURL, AttributeError, LookupError, TypeError, ValueError):
        raise Denied(f"{whose} is not valid: it needs a current-context with a cluster and a user") from None
    return Cluster(http)


def _self_contained(text: str) -> dict[str, Any]:
    """Only the current context, and nothing of it that is not known to be harmless."""
    config = yaml.safe_load(text)

    def named(part: str, name: str) -> Any:
        return [it[part] for it in config[f"{part}s"] if it["name"] == name][0]  # noqa: RUF015

    context = named("context", config["current-context"])
    parts = {}
    for part, allowed in _SELF_CONTAINED.items():
        given = {name: it for name, it in named(part, context[part]).items() if it and name != "extensions"}
        for name in sorted(given.keys() - allowed):
            fault = (
                f"{name}, which {_REFUSED[name]}" if name in _REFUSED else f"an unknown field in its {part}"
            )
            raise Denied(f"the kubeconfig in the secret has {fault}. {_ADVICE}")
        parts[part] = given
    if not parts["cluster"]["server"].startswith("https://"):
        raise Denied("the kubeconfig in the secret has a server that does not begin with https://")
    return {
        "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        **{f"{part}s": [{"name": "it", part: given}] for part, given in parts.items()},
    }
