"""botocore's descriptions of the services, which take long to parse and much memory to hold."""

import json
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

from botocore.exceptions import DataNotFoundError
from botocore.loaders import JSONFileLoader, Loader


class _WithoutProse(JSONFileLoader):  # type: ignore[misc]
    """Half of a model is its documentation."""

    def _load_file(self, full_path: str, open_method: Callable[..., Any]) -> Any:
        if not Path(full_path).is_file():
            return None
        with open_method(full_path, "rb") as file:
            return json.load(file, object_hook=_without_prose if "service-2" in full_path else None)


def _without_prose(members: dict[str, Any]) -> dict[str, Any]:
    # A member of an API may have this name too.
    if isinstance(members.get("documentation"), str):
        members["documentation"] = ""
    return members


class _Models(Loader):  # type: ignore[misc]
    def list_available_services(self, type_name: str) -> Container[str]:
        """botocore would search four hundred folders, only to ask whether one service is among them."""
        return _Services(self, type_name)


class _Services(list[str]):
    def __init__(self, loader: Loader, type_name: str) -> None:
        self._loader, self._type_name = loader, type_name

    def __contains__(self, service: object) -> bool:
        try:
            return bool(self._loader.list_api_versions(service, self._type_name))
        except DataNotFoundError:
            return False


MODELS = _Models(file_loader=_WithoutProse())
"""One copy for all accounts."""
