"""The template language, against what Go and Sprig document."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from trueup.compose.functions import yaml_stream
from trueup.compose.functions.go_templating import go_yaml
from trueup.compose.functions.go_templating.evaluator import Template
from trueup.compose.protocol import Fatal


def render(text, missing_key="default"):
    dot = {"n": 3, "big": 10**6, "f": 1.5, "null": None, "l": ["a", "b"], "m": {"b": 1, "a": 2}, "s": "é"}
    return Template(text, "{{", "}}", missing_key).render(dot, 10_000).text()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{ .gone }} {{ .gone.deeper }} {{ .null }}", "<no value> <no value> <no value>"),
        ("{{ (.null).x }} {{ $v := .null }}{{ $v.x }}", "<no value> <no value>"),
        (
            "{{ .gone | quote }}|{{ .gone | toJson }}|{{ .gone | toString }}|{{ .gone | int }}",
            "|null|<nil>|0",
        ),
        ('{{ .gone | default "d" }} {{ .gone | empty }} {{ .gone | not }}', "d true true"),
        ('{{ eq .gone "a" }} {{ ne .gone 1 }} {{ eq .gone nil }} {{ eq .m nil }}', "false true true false"),
        ('{{ hasKey .gone "a" }} {{ get .gone "a" | quote }} {{ has "a" .gone }}', 'false "" false'),
        ('{{ printf "%s %v" .gone .gone }}', "%!s(<nil>) <nil>"),
        ('{{ .big }} {{ eq .n 3 }} {{ printf "%d" .n }} {{ kindIs "int64" .n }}', "1000000 true 3 true"),
        ('{{ .f }} {{ float64 .big }} {{ fromJson "1000000" }}', "1.5 1e+06 1e+06"),
        ("{{ 0x1E }} {{ 010 }} {{ 'a' }} {{ len .s }}", "30 8 97 2"),
        ("{{ eq .n 1 2 3 }} {{ le 1 1 }} {{ ge 1 2 }} {{ gt `b` `a` }}", "true true false true"),
        ('{{ and 0 (fail "no") }} {{ or "" "x" (fail "no") }} {{ 0 | and 1 }}', "0 x 0"),
        ("{{ .m }} {{ .l }} {{ print 1 2 `a` 3 }}", "map[a:2 b:1] [a b] 1 2a3"),
        ('{{ printf "%q%% %s %02d" .l .l .n }}', '["a" "b"]% [a b] 03'),
        ("{{ range $k, $v := .m }}{{ $k }}{{ $v }}{{ . }}{{ end }}", "a22b11"),
        ("{{ range .gone }}x{{ else }}none{{ end }} {{ range 3 }}{{ . }}{{ end }}", "none 012"),
        (
            "{{ range until 9 }}{{ if eq . 1 }}{{ continue }}{{ else if eq . 3 }}{{ break }}{{ end }}"
            "{{ . }}{{ end }}",
            "02",
        ),
        (
            "{{ $v := 1 }}{{ if 1 }}{{ $v := 2 }}{{ end }}{{ $v }}{{ with 5 }}{{ $v = . }}{{ end }}{{ $v }}",
            "15",
        ),
        ("{{ with .gone }}a{{ else with .n }}{{ . }}{{ $.f }}{{ end }}", "31.5"),
        ("{{ if ($v := .n) }}{{ $v }}{{ end }}", "3"),
        ("{{ if true }}{{ $v := 1 }}ok{{ else }}{{ $v }}{{ $w = 1 }}{{ end }}", "ok"),
        ("a  {{- /* note */ -}}\n b", "ab"),
        ('{{ define "t" }}<{{ $ }}>{{ end }}{{ template "t" 1 }}{{ include "t" "a" | upper }}', "<1><A>"),
        ('{{ block "b" .n }}{{ . }}{{ end }}', "3"),
        ('{{ index .m "a" }} {{ index .l 1 }} {{ index .m "gone" }}', "2 b <no value>"),
        ('{{ $d := dict }}{{ $_ := set $d "k" .gone }}{{ toJson $d }}', '{"k":null}'),
        ('{{ "/w==" | b64dec | b64enc }} {{ duration (int64 95) }}', "/w== 1m35s"),
        ('{{ (semver "1.2.3").Minor }} {{ (toDate "2006" "2020").Year }} {{ gt now.Unix 0 }}', "2 2020 true"),
        ('{{ fromYaml "a: yes\\nb: [true, 1]" | toJson }}', '{"a":"yes","b":[true,1]}'),
        ('{{ randomChoice "a" "a" }}', "a"),
    ],
)
def test_it_prints_what_go_prints(text, expected):
    assert render(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ .null.x }}", "nil pointer evaluating .null.x"),
        ("{{ eq .f 1 }}", "incompatible types for comparison: float64 and int"),
        ("{{ lt .gone 1 }}", "invalid type for comparison: nil"),
        ("{{ .gone | upper }}", "argument 1 of upper: expected string, got a missing value"),
        ("{{ .n | b64enc }}", "expected string, got int"),
        ("{{ upper }}", "want 1, got 0"),
        ('{{ index .gone "a" }}', "index of untyped nil"),
        ("{{ index .l 2 }}", "out of range"),
        ("{{ first .gone }}", "a list is missing"),
        ("{{ range .s }}{{ end }}", "can't iterate over a string"),
        ('{{ fail "too big" }}', "too big"),
        ('{{ template "gone" }}', "no template is named 'gone'"),
        ("{{ $v = 1 }}", "declare it with :="),
        ("{{ $v }}", "does not parse: undefined variable $v"),
        ("{{ toYml . }}", "did you mean 'toYaml'?"),
        ("{{ if 1 }}", "an `end` is missing"),
        ("{{ .s.upper }}", "can't evaluate field upper in type string"),
        ("{{ .l.pop }}", "can't evaluate field pop"),
        ("{{ now.tzinfo }}", "can't evaluate field tzinfo"),
    ],
)
def test_a_mistake_has_its_line(text, message):
    with pytest.raises(Fatal) as caught:
        render("é\n{{/* two */}}\n" + text)
    assert message in str(caught.value)
    assert caught.value.line == 3


def test_the_missingkey_options():
    assert render("{{ .gone }}", "zero") == "<no value>"
    with pytest.raises(Fatal, match="nil pointer"):
        render("{{ .gone.deeper }}", "zero")
    with pytest.raises(Fatal, match="no entry for key 'gone'"):
        render("{{ .gone }}", "error")


def test_to_yaml_has_the_layout_of_yaml_v3():
    value = {"k10": [{"a": {"b": "yes"}, "c": ["*"]}], "k2": "one\ntwo\n", "e": {}, "t": "1.0"}
    assert go_yaml.dump(value) == (
        "e: {}\nk2: |\n    one\n    two\n"
        "k10:\n    - a:\n        b: \"yes\"\n      c:\n        - '*'\n"
        't: "1.0"\n'
    )


_TEXT = st.text("ab01 \n\t:#-'\"|.{é😀\x85", max_size=6)


@settings(max_examples=150, deadline=None)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(-99, 99) | _TEXT,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXT, inner, max_size=3),
        max_leaves=6,
    )
)
def test_to_yaml_reads_back_as_it_was(value):
    assert yaml_stream.read(go_yaml.dump(value)) == [(1, value)]


def _templates(value):
    if isinstance(value, dict) and value.get("kind") == "GoTemplate" and "inline" in value:
        delims = value.get("delims", {})
        for text in value["inline"].get("templates") or [value["inline"]["template"]]:
            yield text, delims.get("left", "{{"), delims.get("right", "}}")
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _templates(child)


@pytest.mark.slow
def test_every_template_of_the_corpus_compiles(shared):
    texts = (path.read_text() for path in (shared / "corpus").rglob("*.yaml"))
    documents = [list(yaml.load_all(text, yaml.CSafeLoader)) for text in texts if "kind: GoTemplate" in text]
    compiled = [Template(*found, "default") for found in _templates(documents)]
    assert len(compiled) > 50
