"""Sorting a plugin's errors by their text."""

import pytest

from trueup import sdk
from trueup_tofu.failures import explained, is_about_the_id, is_not_found, is_refusal
from trueup_tofu.protocol.client import Diagnostic, NoAnswer, PluginError

AWS = "creating Thing (a): operation error S: CreateThing, https response error StatusCode: "


def error(text):
    return PluginError([Diagnostic(text)])


@pytest.mark.parametrize(
    ("text", "sort", "did_nothing"),
    [
        (AWS + "403, api error AccessDeniedException: no", sdk.Denied, True),
        (AWS + "400, api error ThrottlingException: Rate exceeded", sdk.Throttled, True),
        (AWS + "400, api error ValidationException: timeout must be at most 900", sdk.Rejected, True),
        (AWS + "400, ResourceAlreadyExistsException: taken", sdk.AlreadyExists, True),
        (AWS + "409, ResourceInUseException: later", sdk.Busy, True),
        (AWS + "503, api error Unavailable", sdk.CloudError, False),
        ("googleapi: Error 403: Quota exceeded, rateLimitExceeded", sdk.Throttled, True),
        ("Error waiting to create Network: googleapi: Error 403: no", sdk.Denied, False),
        ("polling after CreateOrUpdate: unexpected status 400 (400 Bad Request)", sdk.Rejected, False),
        ("dial tcp: connect: connection refused", sdk.CloudError, False),
        (
            AWS + "201, decomposing response: read tcp a->b: use of closed network connection",
            sdk.CloudError,
            False,
        ),
        (AWS + "200, deserialization failed, failed to decode response body", sdk.CloudError, False),
        ("Post: write tcp a->b: write: broken pipe", sdk.CloudError, False),
        ("Get: http2: client connection lost", sdk.CloudError, False),
        ("unexpected state 'FAILED'", sdk.Rejected, False),
    ],
)
def test_what_an_error_means(text, sort, did_nothing):
    assert (type(explained(error(text), ())), is_refusal(error(text))) == (sort, did_nothing)


def test_a_plugin_that_dies_may_have_acted():
    lost = NoAnswer("the plugin stopped during ApplyResourceChange")
    assert (type(explained(lost, ())), is_refusal(lost), is_not_found(lost)) == (sdk.CloudError, False, False)


def test_only_the_plugins_own_not_found_is_an_absence():
    assert is_not_found(error("reading Stream (a): couldn't find resource"))
    assert not is_not_found(error(AWS + "403, AccessDenied: couldn't find resource"))
    assert not is_not_found(error(AWS + "404, deserialization failed"))


@pytest.mark.parametrize(
    ("text", "is_a_wrong_guess"),
    [
        ("unexpected format for ID (a), expected API-ID/NAME", True),
        (AWS + "400, api error ValidationException: no such name is possible", True),
        ("operation error S: GetThing, 1 validation error(s) found", True),
        ("operation error S: GetThing, , ResourceNotFoundException: a", True),
        ("operation error S: GetThing, , RequestID: , deserialization failed, invalid character '<'", False),
        (AWS + "400, api error InvalidSignatureException: Signature expired", False),
        (AWS + "408, api error RequestTimeoutException", False),
        ('Get "https://a.example/b": tls: failed to verify certificate: x509: unknown authority', False),
        ('Get "https://a.example/b": oauth2: cannot fetch token: 400 Bad Request', False),
        ('Get "https://a.example/b": Bad Gateway', False),
    ],
)
def test_a_lookup_that_failed_on_its_way_does_not_rule_a_name_out(text, is_a_wrong_guess):
    assert is_about_the_id(error(text)) == is_a_wrong_guess
