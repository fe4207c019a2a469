"""function-go-templating: resources from a Go template."""

from trueup.compose.functions.go_templating.function import GoTemplating

__all__ = ["GoTemplating"]
