"""function-kcl: resources from an inline KCL program."""

from trueup.compose.functions.kcl.function import Kcl

__all__ = ["Kcl"]
