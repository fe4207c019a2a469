"""The names that go-templating gives a meaning to."""

RESOURCE_NAME = "gotemplating.fn.crossplane.io/composition-resource-name"
READY = "gotemplating.fn.crossplane.io/ready"
META_API_VERSION = "meta.gotemplating.fn.crossplane.io/v1alpha1"
EXTRA_RESOURCES = "apiextensions.crossplane.io/extra-resources"
