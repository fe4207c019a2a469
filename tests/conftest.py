import gc
import os

import pytest

# Set before any SDK is imported, and inherited by every process that a test starts.
for name in list(os.environ):
    if name.startswith(("AWS_", "GOOGLE_", "GCLOUD_", "CLOUDSDK_", "TRUEUP_", "GIT_")):
        del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    TRUEUP_GCP_ENDPOINT="http://127.0.0.1:9",
    NO_GCE_CHECK="true",
    CHECKPOINT_DISABLE="1",
    GRPC_ENABLE_FORK_SUPPORT="0",
    KUBECONFIG=os.devnull,
    GIT_CONFIG_GLOBAL=os.devnull,
    GIT_CONFIG_NOSYSTEM="1",
)

# With the SDKs and moto loaded, each full collection walks millions of objects.
gc.set_threshold(100_000, 20, 20)

pytest.register_assert_rewrite("tests.support", "tests.contract.subject")
pytest_plugins = [
    "tests.support.aws",
    "tests.support.forges",
    "tests.support.functions",
    "tests.support.gcp",
    "tests.support.git",
    "tests.support.gitea",
    "tests.support.kubernetes",
    "tests.support.ministack",
    "tests.support.postgres",
    "tests.support.shared",
    "tests.support.trueup",
    "tests.support.watched",
    "tests.support.workspaces",
]


def pytest_collection_modifyitems(items):
    """Those that ask for more time go first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: item.get_closest_marker("timeout") is None)
