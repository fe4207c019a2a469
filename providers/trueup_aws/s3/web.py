"""A bucket as browsers meet it: as a website, and from other sites' scripts."""

import json
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from trueup.sdk import (
    Api,
    Default,
    Fields,
    JsonDocument,
    Required,
    Resource,
    Unordered,
    Values,
    without_nulls,
)
from trueup_aws.kind import TWO_VERSIONS, Problems, pruned
from trueup_aws.s3.bucket import OwnBucket
from trueup_aws.s3.settings import OwnerFields, Setting, needing

# The regions from before 2014, whose website endpoints have a hyphen where later ones have a dot.
HYPHENATED = (
    "ap-northeast-1",
    "ap-southeast-1",
    "ap-southeast-2",
    "eu-west-1",
    "sa-east-1",
    "us-east-1",
    "us-gov-west-1",
    "us-west-1",
    "us-west-2",
)

Text = Annotated[str | None, Default(None)]
NeededText = Annotated[str | None, Required(), Default(None)]
Names = Annotated[list[str] | None, Unordered(), Default(None)]
Scheme = Annotated[Literal["http", "https"] | None, Default(None)]


class CorsRule(Fields):
    id: Annotated[str | None, Api("ID")] = None
    allowed_headers: Names = None
    allowed_methods: Annotated[
        list[Literal["DELETE", "GET", "HEAD", "POST", "PUT"]] | None, Required(), Unordered()
    ] = None
    allowed_origins: Annotated[list[str] | None, Required(), Unordered()] = None
    expose_headers: Names = None
    max_age_seconds: Annotated[int | None, Default(0)] = None
    """For how long a browser may remember the answer."""


class CorsFields(OwnerFields):
    cors_rule: Annotated[list[CorsRule] | None, Required(), Api("CORSRules")] = None
    """The first that fits a request applies."""


class BucketCorsConfiguration(Setting[CorsFields]):
    """Which other sites' scripts may call a bucket."""

    model = CorsFields
    permissions = needing("BucketCORS")

    def get(self, bucket: OwnBucket, resource: Resource[CorsFields]) -> Values | None:
        reply = bucket.find("get_bucket_cors", "NoSuchCORSConfiguration")
        return self.api.from_api(reply) if reply else None

    def put(self, bucket: OwnBucket, values: Values, before: Values) -> None:
        bucket.call("put_bucket_cors", CORSConfiguration=pruned(self.api.to_api(values)))

    def remove(self, bucket: OwnBucket) -> None:
        bucket.find("delete_bucket_cors", "NoSuchBucket", "NoSuchCORSConfiguration")


class RoutingRules(JsonDocument):
    def problem(self, wanted: Any) -> str | None:
        try:
            rules = json.loads(wanted or "[]")
        except (ValueError, RecursionError) as error:
            return f"is not valid JSON: {error}"
        is_list = isinstance(rules, list) and all(isinstance(rule, dict) for rule in rules)
        return None if is_list else "must hold a JSON list of rules"

    def canonical(self, document: Any) -> Any:
        return [pruned(rule) for rule in document]


class IndexDocument(Fields):
    suffix: NeededText = None
    """What is served for a folder, such as `index.html`."""


class ErrorDocument(Fields):
    key: NeededText = None


class RedirectAll(Fields):
    host_name: NeededText = None
    protocol: Scheme = None


class Condition(Fields):
    http_error_code_returned_equals: Text = None
    key_prefix_equals: Text = None


class Redirect(Fields):
    host_name: Text = None
    http_redirect_code: Text = None
    protocol: Scheme = None
    replace_key_prefix_with: Text = None
    """An empty string takes the prefix off."""
    replace_key_with: Text = None


class RoutingRule(Fields):
    condition: Condition | None = None
    redirect: Annotated[Redirect | None, Required()] = None


class WebsiteFields(OwnerFields):
    index_document: IndexDocument | None = None
    error_document: ErrorDocument | None = None
    redirect_all_requests_to: RedirectAll | None = None
    """In place of everything else."""
    routing_rule: Annotated[list[RoutingRule] | None, Default(None), Api("RoutingRules")] = None
    routing_rules: Annotated[str | None, RoutingRules(), Default(None), Api(None)] = None
    """In place of routingRule, the same as JSON in the API's spelling."""


class BucketWebsiteConfiguration(Setting[WebsiteFields]):
    """Serves a bucket as a website."""

    model = WebsiteFields
    versions = TWO_VERSIONS
    status_fields = ("id", "websiteDomain", "websiteEndpoint")
    permissions = needing("BucketWebsite", delete="DeleteBucketWebsite")

    def check(self, resource: Resource[WebsiteFields]) -> Problems:
        yield from super().check(resource)
        has = pruned(resource.values).keys()
        if {"routingRule", "routingRules"} <= has:
            yield "routingRules", "cannot stand beside routingRule"
        others = has & {"indexDocument", "errorDocument", "routingRule", "routingRules"}
        if others and "redirectAllRequestsTo" in has:
            yield "redirectAllRequestsTo", f"cannot stand beside {min(others)}"

    def orphan_effect(self, resource: Resource[WebsiteFields]) -> str:
        return f"still serves the bucket {self.identify(resource)} as a website"

    def status(self, bucket: OwnBucket) -> Values:
        joint = "-" if bucket.region in HYPHENATED else "."
        domain = f"s3-website{joint}{bucket.region}.{bucket.cloud.dns_suffix}"
        return {"id": bucket.name, "websiteDomain": domain, "websiteEndpoint": f"{bucket.name}.{domain}"}

    def get(self, bucket: OwnBucket, resource: Resource[WebsiteFields]) -> Values | None:
        reply = bucket.find("get_bucket_website", "NoSuchWebsiteConfiguration")
        if reply is None:
            return None
        values = self.api.from_api(reply)
        # The rules are shown in the spelling that Git uses, and in both if it uses neither.
        if not resource.values.get("routingRule") and (
            reply.get("RoutingRules") or resource.fields.routing_rules
        ):
            values["routingRules"] = json.dumps(reply.get("RoutingRules", []))
        if resource.values.get("routingRules"):
            values.pop("routingRule", None)
        return values

    def redundant(self, values: Values) -> Iterable[str]:
        return ["routingRules"]

    def put(self, bucket: OwnBucket, values: Values, before: Values) -> None:
        whole = self.api.to_api(values)
        website, rules = pruned(whole), whole.get("RoutingRules")
        text = values.get("routingRules")
        if text != before.get("routingRules") or (text and "routingRule" not in before and not rules):
            rules = json.loads(text or "[]")
        website.pop("RoutingRules", None)
        if rules:
            # Not pruned within, since an empty replacement is not a missing one.
            website["RoutingRules"] = [
                {name: it for name, it in without_nulls(rule).items() if it} for rule in rules
            ]
        # S3 takes a redirect or a site. Of the two, the one that is new is the one that Git asks for.
        redirect = website.pop("RedirectAllRequestsTo", None)
        if redirect and (
            not website or values["redirectAllRequestsTo"] != before.get("redirectAllRequestsTo")
        ):
            website = {"RedirectAllRequestsTo": redirect}
        bucket.call("put_bucket_website", WebsiteConfiguration=website)

    def remove(self, bucket: OwnBucket) -> None:
        bucket.find("delete_bucket_website", "NoSuchBucket", "NoSuchWebsiteConfiguration")
