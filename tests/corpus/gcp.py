"""The examples of Upbound's provider for Google Cloud."""

from tests.corpus.examples import Examples

EXAMPLES = Examples(
    folder="crossplane-contrib__provider-upjet-gcp/examples",
    emulator="gcp",
    count=35,
    placeholders={"${Rand.RFC1123Subdomain}": "k7x2m9qa"},
    siblings={
        "sql/cluster/v1beta1/database.yaml": ("sql/cluster/v1beta2/instance.yaml",),
        "sql/namespaced/v1beta1/database.yaml": ("sql/namespaced/v1beta1/instance.yaml",),
        "v1.8.0/sql/v1beta1/database.yaml": ("v1.8.0/sql/v1beta1/instance.yaml",),
    },
)
