"""function-patch-and-transform, and the `Resources` mode that it grew out of."""

from trueup.compose.functions.patch_and_transform.function import PatchAndTransform, ResourcesMode

__all__ = ["PatchAndTransform", "ResourcesMode"]
