"""A small API, `App`, whose Composition a test writes."""

from textwrap import dedent

import yaml

from tests.support.manifests import REGION

GROUP = "example.org"
READY = {"step": "ready", "functionRef": {"name": "function-auto-ready"}}
_ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def document(api_version, kind, metadata, **rest):
    body = {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}
    return yaml.safe_dump(body, sort_keys=False, explicit_start=True)


def definition(kind="App", **spec):
    """Its claim is `kind`, and its composite that with an X before it."""
    status = {"type": "object", "properties": {name: {"type": "string"} for name in ("arn", "title")}}
    schema = {"type": "object", "properties": {"spec": _ANYTHING, "status": status}}
    version = {"name": "v1", "served": True, "referenceable": True, "schema": {"openAPIV3Schema": schema}}
    plural = f"{kind.lower()}s"
    names = {
        "names": {"kind": f"X{kind}", "plural": f"x{plural}"},
        "claimNames": {"kind": kind, "plural": plural},
    }
    return document(
        "apiextensions.crossplane.io/v1",
        "CompositeResourceDefinition",
        {"name": f"x{plural}.{GROUP}"},
        spec={"group": GROUP, **names, "versions": [version], **spec},
    )


def composition(*steps, kind="App", name=None, labels=None, **spec):
    mode = {"mode": "Pipeline", "pipeline": list(steps)} if steps else {}
    return document(
        "apiextensions.crossplane.io/v1",
        "Composition",
        {"name": name or kind.lower(), "labels": labels or {}},
        spec={"compositeTypeRef": {"apiVersion": f"{GROUP}/v1", "kind": f"X{kind}"}, **mode, **spec},
    )


def template(*parts):
    """In the template, `$xr` is the composite and `$seen` the observed resources."""
    head = "{{ $xr := .observed.composite.resource }}{{ $seen := .observed.resources | default dict }}\n"
    given = {"apiVersion": "gotemplating.fn.crossplane.io/v1beta1", "kind": "GoTemplate", "source": "Inline"}
    text = head + "\n".join(dedent(part) for part in parts)
    return {
        "step": "template",
        "functionRef": {"name": "go"},
        "input": given | {"inline": {"template": text}},
    }


def patches(*resources):
    given = {"apiVersion": "pt.fn.crossplane.io/v1beta1", "kind": "Resources", "resources": list(resources)}
    return {"step": "patches", "functionRef": {"name": "pt"}, "input": given}


def patched(name, manifest, *changes, **rest):
    """A resource for `patches`, from a manifest whose name is dropped."""
    base = yaml.safe_load(manifest)
    del base["metadata"]["name"]
    return {"name": name, "base": base, "patches": list(changes), **rest}


def copy(source, target, **rest):
    return {"fromFieldPath": source, "toFieldPath": target, **rest}


def up(source, target):
    return copy(source, target, type="ToCompositeFieldPath")


def templated(name, service, kind, fields="", spec="", annotations=""):
    """A resource for `template`. The last three are the insides of a YAML flow mapping."""
    return f"""
        ---
        apiVersion: {service}.aws.upbound.io/v1beta1
        kind: {kind}
        metadata:
          annotations: {{ gotemplating.fn.crossplane.io/composition-resource-name: {name}, {annotations} }}
        spec: {{ forProvider: {{ region: {REGION}, {fields} }}, {spec} }}
    """


def claim(name="shop", kind="App", /, *, annotations=None, labels=None, **spec):
    metadata = {"name": name, "namespace": "team", "annotations": annotations or {}, "labels": labels or {}}
    return document(f"{GROUP}/v1", kind, metadata, spec=spec)


def api(*steps, **spec):
    return {"xrd.yaml": definition(), "composition.yaml": composition(*steps, **spec)}


def secret(name, data):
    """A composed Secret for `template`, under the key `secret`. `data` is the inside of its stringData."""
    return f"""
        ---
        apiVersion: v1
        kind: Secret
        metadata:
          name: {name}
          namespace: team
          annotations: {{gotemplating.fn.crossplane.io/composition-resource-name: secret}}
        stringData: {{ {data} }}
    """


def status(fields):
    return f"---\napiVersion: {GROUP}/v1\nkind: XApp\nstatus: {{ {fields} }}\n"


def seen(name, field):
    """In a template, a field of an observed resource's atProvider, or else a blank."""
    return f'(dig "{name}" "resource" "status" "atProvider" "{field}" "" $seen)'


def looking_for(api_version, kind, claim_name):
    """Puts into `$found` the objects of that kind that a claim composes."""
    return f"""
        ---
        apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
        kind: ExtraResources
        requirements:
          found:
            apiVersion: {api_version}
            kind: {kind}
            matchLabels: {{crossplane.io/claim-name: "{claim_name}"}}
        {{{{ $found := dig "found" "items" list (.extraResources | default dict) }}}}
    """
