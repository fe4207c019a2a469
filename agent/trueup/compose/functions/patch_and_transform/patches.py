"""One patch: read, transform, write."""

from typing import Any, NamedTuple

from trueup.compose import fieldpaths
from trueup.compose.fieldpaths import BadPath, NotFound, parse, peek
from trueup.compose.functions.patch_and_transform.forms import Patch
from trueup.compose.functions.patch_and_transform.go_format import sprintf
from trueup.compose.functions.patch_and_transform.transforms import MAX_TEXT, transform
from trueup.compose.merging import merge_as_patch
from trueup.compose.protocol import Fatal
from trueup.manifests.nodes import MAX_DEPTH
from trueup.manifests.plain import Json, copied
from trueup.sdk import Path, format_path

MAX_WORK = 16 << 20
"""What one call may handle in all, counted in characters. Patches can feed on each other's output."""

_COST_OF_A_VALUE = 32


class Placed(NamedTuple):
    """A patch, with where it stands in the input."""

    patch: Patch
    at: Path


class PatchFailed(Fatal):
    def __init__(self, at: Path, cause: object) -> None:
        super().__init__(f"{format_path(at)}: {cause}", at)


class SourceMissing(PatchFailed):
    """A Required patch has nothing to read."""


class Patcher:
    """Applies the patches of one call, within a budget."""

    def __init__(self) -> None:
        self._left = MAX_WORK

    def apply(self, placed: Placed, source: Json, target: Json) -> bool:
        """Whether it wrote to `target`. Raises `PatchFailed`, or plain `Fatal` if the budget is spent."""
        patch, at = placed
        self._spend(None, at)
        try:
            value = self._read(placed, source)
        except NotFound as missing:
            if patch.required:
                raise SourceMissing(at, f"{missing}, and the patch requires it") from None
            return False

        for index, step in enumerate(patch.transforms):
            for _ in step.match.patterns if step.match and step.match.patterns else [step]:
                self._spend(value, at)
            try:
                value = transform(step, value)
            except (ValueError, OverflowError) as error:
                raise PatchFailed((*at, "transforms", index), error) from None
        try:
            self._write(placed, target, value)
        except BadPath as error:
            raise PatchFailed((*at, "toFieldPath"), error) from None
        return True

    def _read(self, placed: Placed, source: Json) -> Any:
        patch, at = placed
        try:
            if not (patch.combines and patch.combine):
                return fieldpaths.read(source, parse(patch.from_field_path or ""))
            values = [fieldpaths.read(source, parse(it.from_field_path)) for it in patch.combine.variables]
            self._spend(values, at)
            return sprintf(patch.combine.string.fmt, values, MAX_TEXT)
        except (ValueError, OverflowError) as error:
            raise PatchFailed((*at, "combine" if patch.combines else "fromFieldPath"), error) from None

    def _write(self, placed: Placed, target: Json, value: Any) -> None:
        patch, at = placed
        destination = destination_of(patch)
        paths = [destination] if patch.combines else list(fieldpaths.expand(target, destination))
        if not paths:
            raise BadPath(f"[*] in {patch.to_field_path or patch.from_field_path} stands for nothing")
        options = _merging(patch)
        for path in paths:
            result = merge_as_patch(peek(target, *path), value, **options) if options else value
            self._left -= sum(step for step in path if isinstance(step, int) and step <= fieldpaths.MAX_INDEX)
            self._spend(result, at, len(path))
            fieldpaths.write(target, path, copied(result))

    def _spend(self, value: Any, at: Path, depth: int = 0) -> None:
        self._left -= _COST_OF_A_VALUE + (len(value) if isinstance(value, str) else 0)
        if self._left < 0 or depth > MAX_DEPTH:
            raise Fatal(
                f"{format_path(at)}: the patches make more data, or nest it deeper, than is allowed", at
            )
        if isinstance(value, dict | list):
            for item in [*value, *value.values()] if isinstance(value, dict) else value:
                self._spend(item, at, depth + 1)


def merge_with_live(patch: Patch, desired: Json, live: Json) -> None:
    """In `Resources` mode, a patch that merges also does so with what the object has now."""
    options, path = _merging(patch), destination_of(patch)
    if options and (wanted := peek(desired, *path)) is not None:
        # With repeats, a nested list would grow at every pass, and each pass would cause the next.
        merged = merge_as_patch(peek(live, *path), wanted, **options, repeats=False)
        fieldpaths.write(desired, path, copied(merged))


def destination_of(patch: Patch) -> Path:
    return parse(patch.to_field_path or patch.from_field_path or "")


def _merging(patch: Patch) -> dict[str, bool] | None:
    policy = patch.policy
    if policy and policy.merge_options:
        return {"keep": policy.merge_options.keep_map_values, "append": policy.merge_options.append_slice}
    if policy is None or policy.to_field_path in (None, "Replace"):
        return None
    name = str(policy.to_field_path)
    return {"keep": name.startswith("Merge"), "append": "Append" in name}
