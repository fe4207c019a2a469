"""Many cases in one repository. The AWS plugin sleeps after some calls, and this way it sleeps only once."""

from tests.contract.subject import label
from tests.support.manifests import aws, manifest, named, topic
from tests.support.plugins import provider_manifest
from trueup.sdk import with_path, without_nulls

MANY_DELETES = "--max-deletes=50"


class Together:
    """Cases go by their labels, so that a failure names the kind."""

    def __init__(self, cases, moto, trueup):
        self.moto, self.trueup = moto, trueup
        self.cases = {label(it): it for it in cases}
        self._fields = {name: it.fields for name, it in self.cases.items()}
        self.annotations = {}
        trueup.begin_long_ago()
        for path, value in (it for case in cases for it in case.secrets.items()):
            trueup.put_secret(path, value)
        # The bystander keeps the repository from being empty, which would hold any deletion.
        files = {"provider.yaml": provider_manifest("aws"), "bystander.yaml": topic("bystander")}
        trueup.repo.commit(files | {"needs.yaml": self._needs()})

    def having(self, step):
        return {name: getattr(it, step) for name, it in self.cases.items() if getattr(it, step)}

    def commit(self, changes=None, **spec):
        """`changes` has a dotted path and a value for each case that is to change."""
        fields, files = self._fields, {}
        for name, (path, value) in (changes or {}).items():
            fields[name] = without_nulls(with_path(fields[name], tuple(path.split(".")), value))
        for name, it in self.cases.items():
            rest = {"annotations": self.annotations.get(name), **spec}
            files[f"{name}.yaml"] = manifest(it.api_version, it.kind, it.name, fields[name], **rest)
        self.trueup.repo.commit(files)

    def remove(self, names):
        self.trueup.repo.commit({f"{name}.yaml": None for name in names})

    def planned(self, part):
        """That part of each case's change. The plan must itself write nothing."""
        self.moto.forget()
        changes = self.trueup.plan(MANY_DELETES)["changes"]
        assert self.moto.writes == []
        names = {(it.api_version, it.kind, it.name): name for name, it in self.cases.items()}
        found = {names.get((it["apiVersion"], it["kind"], it["name"])): it[part] for it in changes}
        return {name: value for name, value in found.items() if name}

    def once(self, *flags, status=0):
        self.moto.forget()
        return self.trueup.once(MANY_DELETES, *flags, status=status)

    def assert_quiet(self, *flags, status=0):
        self.once(*flags, status=status)
        assert self.moto.writes == []

    def existing(self):
        return {name for name, it in self.cases.items() if it.look(self.moto) is not None}

    def passing(self, tests):
        """Those whose test is true of what the cloud has."""
        seen = {name: self.cases[name].look(self.moto) for name in tests}
        return {name for name, holds in tests.items() if seen[name] and holds(seen[name])}

    def intact(self):
        return self.passing(self.having("intact"))

    def _needs(self):
        """The record's zone is adopted, since to create it first would take half a minute more."""
        made = self.moto.client("route53").create_hosted_zone(Name="example.org", CallerReference="by-hand")
        zone_id = made["HostedZone"]["Id"].rpartition("/")[2]
        zone = aws("route53", "Zone", "site", {"name": "example.org"}, annotations=named(zone_id))
        documents = (it for case in self.cases.values() for it in case.needs.split("---\n"))
        return zone + "".join(
            f"---\n{it}" for it in dict.fromkeys(documents) if it and "kind: Zone" not in it
        )
