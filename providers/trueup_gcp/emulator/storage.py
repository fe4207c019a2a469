"""Cloud Storage: buckets, and just enough of objects to make a bucket not empty."""

import itertools
import zlib
from dataclasses import dataclass, field

from trueup_gcp.emulator import policies, shapes
from trueup_gcp.emulator.wire import ApiError, Call, Json, check_label_count, invalid, merge, now, page, read

_WEEK = 7 * 24 * 3600
_DEFAULTS: Json = {
    "iamConfiguration": {
        "publicAccessPrevention": "inherited",
        "uniformBucketLevelAccess": {"enabled": False},
    },
    "location": "US",
    "softDeletePolicy": {"retentionDurationSeconds": str(_WEEK)},
    "storageClass": "STANDARD",
}


@dataclass
class Bucket:
    project: str
    record: Json
    bindings: list[Json]
    objects: list[Json] = field(default_factory=list)
    """Every version. All but the current one of each name have a `timeDeleted`."""


class Buckets:
    def __init__(self) -> None:
        self.by_name: dict[str, Bucket] = {}
        self.page_size = 1000

    def find(self, call: Call) -> Bucket:
        bucket = self.by_name.get(call["bucket"])
        if bucket is None:
            raise ApiError(404, "notFound", "There is no such bucket.")
        if bucket.record.get("billing", {}).get("requesterPays") and not call.get("userProject"):
            raise ApiError(400, "required", "This is a requester pays bucket, and userProject is missing.")
        if call.get("ifMetagenerationMatch") not in ("", bucket.record["metageneration"]):
            raise ApiError(412, "conditionNotMet", "The bucket has changed since that metageneration.")
        return bucket

    def get(self, call: Call) -> Json:
        return self.find(call).record

    def list(self, call: Call) -> Json:
        project, prefix = call["project"], call.get("prefix")
        records = {
            n: b.record for n, b in self.by_name.items() if b.project == project and n.startswith(prefix)
        }
        return page("storage#buckets", records, call, self.page_size)

    def insert(self, call: Call) -> Json:
        project, body = call["project"], merge({}, read(shapes.BUCKET, call.body))
        if not (name := body.get("name")):
            raise ApiError(400, "required", "A bucket needs a name.")
        if name in self.by_name:
            raise ApiError(409, "conflict", "That bucket name is taken.")

        record = _settled(body) | {
            "kind": "storage#bucket",
            "id": name,
            "selfLink": f"https://www.googleapis.com/storage/v1/b/{name}",
            "projectNumber": str(10**11 + zlib.crc32(project.encode())),
            "metageneration": "1",
        }
        record["timeCreated"] = record["updated"]
        if call.get("enableObjectRetention").lower() == "true":
            record["objectRetention"] = {"mode": "Enabled"}
        self.by_name[name] = Bucket(project, record, policies.first_bindings(project))
        return record

    def patch(self, call: Call) -> Json:
        bucket = self.find(call)
        old = bucket.record
        new = _settled(merge(old, read(shapes.BUCKET, call.body)))
        for name in ("customPlacementConfig", "hierarchicalNamespace", "location", "name"):
            if new.get(name) != old.get(name):
                raise invalid(f"The field {name} cannot be changed.")
        bucket.record = new | {"metageneration": str(int(old["metageneration"]) + 1)}
        return bucket.record

    def get_iam_policy(self, call: Call) -> Json:
        bucket, version = self.find(call), call.get("optionsRequestedPolicyVersion")
        return policies.described(bucket.record, bucket.bindings, 3 if version == "3" else 1)

    def set_iam_policy(self, call: Call) -> Json:
        bucket = self.find(call)
        bucket.bindings = policies.accepted(bucket.record, call.body)
        bucket.record["metageneration"] = str(int(bucket.record["metageneration"]) + 1)
        return policies.described(bucket.record, bucket.bindings, 3)

    def delete(self, call: Call) -> None:
        if self.find(call).objects:
            raise ApiError(409, "conflict", "The bucket is not empty.")
        del self.by_name[call["bucket"]]


class Objects:
    def __init__(self, buckets: Buckets) -> None:
        self._buckets = buckets
        self._generations = itertools.count(10**15)

    def list(self, call: Call) -> Json:
        every_version = call.get("versions").lower() == "true"
        records = {
            f"{record['name']}\0{record['generation']}": record
            for record in self._buckets.find(call).objects
            if every_version or "timeDeleted" not in record
        }
        return page("storage#objects", records, call, self._buckets.page_size)

    def insert(self, call: Call) -> Json:
        bucket = self._buckets.find(call)
        if current := _version(bucket, call["name"], ""):
            _retire(bucket, current)
        record = {
            "kind": "storage#object",
            "bucket": call["bucket"],
            "name": call["name"],
            "generation": str(next(self._generations)),
            "eventBasedHold": bucket.record.get("defaultEventBasedHold", False),
        }
        bucket.objects.append(record)
        return record

    def delete(self, call: Call) -> None:
        bucket = self._buckets.find(call)
        record = _version(bucket, call["object"], call.get("generation"))
        if record is None:
            raise ApiError(404, "notFound", "There is no such object.")
        if record["eventBasedHold"]:
            raise ApiError(403, "forbidden", "The object is under a hold.")
        if call.get("generation"):
            bucket.objects.remove(record)
        else:
            _retire(bucket, record)


def _version(bucket: Bucket, name: str, generation: str) -> Json | None:
    for record in bucket.objects:
        wanted = record["generation"] == generation if generation else "timeDeleted" not in record
        if record["name"] == name and wanted:
            return record
    return None


def _retire(bucket: Bucket, record: Json) -> None:
    if bucket.record.get("versioning", {}).get("enabled"):
        record["timeDeleted"] = now()
    else:
        bucket.objects.remove(record)


def _settled(record: Json) -> Json:
    """The bucket with the server's defaults filled in, or a 400."""
    record = dict(merge(_DEFAULTS, record))
    _check(record)
    location = record["location"].upper()
    record |= {"location": location, "locationType": _location_type(record), "updated": now()}
    if record["locationType"] != "region":
        record.setdefault("rpo", "DEFAULT")
    if record.get("rpo") == "ASYNC_TURBO" and record["locationType"] != "dual-region":
        raise invalid("Only a dual-region bucket can have turbo replication.")
    if "logging" in record:
        record["logging"] = {"logObjectPrefix": record.get("name")} | record["logging"]
    if record.get("autoclass", {}).get("enabled"):
        record["autoclass"] = {"terminalStorageClass": "NEARLINE"} | record["autoclass"]
    return record


def _location_type(record: Json) -> str:
    if "-" in record["location"]:
        return "region"
    return (
        "dual-region"
        if record["location"][-1].isdigit() or "customPlacementConfig" in record
        else "multi-region"
    )


def _check(record: Json) -> None:
    check_label_count(record.get("labels", {}))
    if "logging" in record and "logBucket" not in record["logging"]:
        raise invalid("Logging needs a logBucket.")
    if "ipFilter" in record and "mode" not in record["ipFilter"]:
        raise invalid("An IP filter needs a mode.")
    seconds = int(record["softDeletePolicy"]["retentionDurationSeconds"])
    if seconds and not _WEEK <= seconds <= 90 * 24 * 3600:
        raise invalid("Soft delete lasts from 7 to 90 days, or is off.")
    for rule in record.get("lifecycle", {}).get("rule", ()):
        if "type" not in rule.get("action", {}) or not rule.get("condition"):
            raise invalid("A lifecycle rule needs an action and a condition.")
