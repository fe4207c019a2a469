"""What topics and subscriptions have in common."""

from typing import Annotated

from trueup.sdk import Default, F, Fields, Required
from trueup_gcp.blocks import Choice
from trueup_gcp.standard import StandardKind

Switch = Annotated[bool | None, Default(False)]
Text = Annotated[str | None, Default(None)]
Essential = Annotated[str | None, Required(), Default(None)]
"""A field without which its block cannot exist, so that the block goes when it does."""

SERVICE_ACCOUNT_REFERENCES = ("serviceAccountEmailRef", "serviceAccountEmailSelector")


class UnstructuredInference(Fields):
    parameters: Annotated[dict[str, str] | None, Default(None)] = None


class AiInference(Fields):
    unsupported = SERVICE_ACCOUNT_REFERENCES

    endpoint: Essential = None
    """A Vertex AI endpoint or model."""
    service_account_email: Text = None
    unstructured_inference: UnstructuredInference | None = None


class JavascriptUdf(Fields):
    code: Essential = None
    function_name: Essential = None


class MessageTransform(Choice):
    one_of = ("aiInference", "javascriptUdf")

    ai_inference: AiInference | None = None
    disabled: Switch = None
    javascript_udf: JavascriptUdf | None = None


MessageTransforms = Annotated[list[MessageTransform] | None, Default(None)]


class PubSubKind(StandardKind[F]):
    # Google allows % too, which its client would put into the URL as it is.
    name_pattern = r"(?!goog)[A-Za-z][A-Za-z0-9._~+-]{2,254}"
    name_rule = "3 to 255 letters, digits and - _ . ~ +, starting with a letter but not with goog"
    status_fields = ("effectiveLabels", "id")
