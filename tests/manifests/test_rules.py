import json

import pytest

from tests.support.definitions import instance, problem, problems, valid, xrd
from trueup.manifests.cel import process

FIELDS = """
size: {type: integer}
ratio: {type: number}
name: {type: string}
namespace: {type: string}
max-age: {type: string, format: duration}
since: {type: string, format: date-time}
ports: {type: array, items: {type: integer}}
tags: {type: object, additionalProperties: {type: string}}
port: {x-kubernetes-int-or-string: true}
note: {type: string, nullable: true}
"""
SPEC = """
size: 3
ratio: 2
name: db-12-34
namespace: team
max-age: 90m
since: 2030-01-31T12:00:00Z
ports: [80, 443, 80]
tags: {cost-centre: a}
port: http
note: null
"""


def rule(text, **options):
    return f"x-kubernetes-validations: [{json.dumps({'rule': text, **options})}]"


def ruled(text, **options):
    return xrd(FIELDS, spec=rule(text, **options))


@pytest.mark.parametrize(
    "text",
    [
        "self.size > 2.5 && self.ratio / 4.0 == 0.5 && type(self.port) == string",
        "!has(self.note) && self.?note.orValue('none') == 'none' && self.tags[?'x'].orValue('y') == 'y'",
        "self.__namespace__ == self.namespace && self.tags['cost-centre'] == 'a'",
        "self.max__dash__age == duration('1h30m') && self.since.getFullYear() == 2030",
        "self.name.upperAscii().split('-').join('.') == 'DB.12.34' && '%d'.format([self.size]) == '3'",
        "self.name.indexOf('-') == 2 && self.name.lastIndexOf('-') == 5 && self.name.indexOf('-', 3) == 5",
        "self.ports.indexOf(443) == 1 && self.ports.lastIndexOf(80) == 2 && self.ports.indexOf(1) == -1",
        "self.ports.sum() == 603 && self.ports.min() == 80 && self.ports.max() == 443",
        "!self.ports.isSorted() && self.ports.sort().isSorted() && self.ports.distinct().size() == 2",
        "sets.contains(self.ports, [80]) && sets.equivalent(self.ports, [443, 80])",
        "!sets.intersects(self.ports, [22]) && '.indexOf(self.x)'.size() == 16",
        "self.name.matches('^db') && self.name.find('[0-9]+') == '12' && self.name.find('x') == ''",
        "self.name.findAll('[0-9]+') == ['12', '34'] && self.name.findAll('[0-9]', 1) == ['1']",
        "self.ports.all(i, port, i == 1 || (port == 80)) && self.tags.exists(k, v, k.size() > v.size())",
        "quantity('1Gi').isGreaterThan(quantity('1G')) && quantity('500m').add(1) == quantity('1.5')",
        "quantity('2k').asInteger() == 2000 && !quantity('1m').isInteger() && !isQuantity('1GB')",
        "url('https://a.example:8443/x y?k=1').getHostname() == 'a.example' && !isURL('a.example')",
        "url('https://[::1]:80/x y').getEscapedPath() == '/x%20y'",
        "url('/a?k=1').getQuery() == {'k': ['1']}",
        "ip('fd00::1').family() == 6 && ip('127.0.0.1').isLoopback() && !isIP('010.0.0.1')",
        "cidr('10.0.0.0/8').containsIP(ip('10.1.2.3')) && !cidr('10.0.0.0/16').containsCIDR('10.0.0.0/8')",
        "string(cidr('10.1.2.3/8').masked()) == '10.0.0.0/8' && cidr('::/0').prefixLength() == 0",
    ],
)
def test_what_kubernetes_offers_to_rules(text):
    assert problems(instance(SPEC), ruled(text)) == []
    assert problem(instance(SPEC), ruled(f"!({text})")).startswith("4:1: spec breaks the rule `!(")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "4:1: spec breaks the rule `self.size > 5`"),
        ({"message": "too small"}, "4:1: spec is not valid: too small"),
        ({"messageExpression": "'only ' + string(self.size)"}, "4:1: spec is not valid: only 3"),
        ({"messageExpression": "self.note", "message": "too small"}, "4:1: spec is not valid: too small"),
        ({"fieldPath": ".tags['cost-centre']"}, "12:10: spec.tags.cost-centre breaks"),
    ],
)
def test_a_broken_rule_says_what_its_author_wrote(options, expected):
    assert problem(instance(SPEC), ruled("self.size > 5", **options)).startswith(expected)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("self.size >", {}, "rule does not compile: Syntax error"),
        ("has(self.sise)", {}, "rule does not compile: undefined field 'sise'; did you mean 'size'?"),
        ("self.name.shout()", {}, "rule does not compile: undeclared reference to 'shout'"),
        ("size(self.name)", {}, "rule must give true or false, not int"),
        ("true", {"messageExpression": "1"}, "messageExpression must give a string, not int"),
        ("true", {"fieldPath": ".nothing"}, "fieldPath must lead to a field of the schema"),
        ("true", {"optionalOldSelf": True}, "optionalOldSelf has no effect"),
    ],
)
def test_a_rule_that_does_not_compile_is_an_error_in_the_xrd(text, options, expected):
    said = problem(ruled(text, **options))
    assert said.startswith("29:")
    assert expected in said


def test_a_rule_that_cannot_be_evaluated_refuses_the_manifest():
    assert problem(instance("name: a"), ruled("self.size > 1")) == (
        '4:1: spec cannot be checked by the rule `self.size > 1`: there is no field "size"'
    )
    assert problem(instance("name: a"), ruled("quantity(self.name).sign() > 0")).endswith(
        ": 'a' is not a quantity"
    )


def test_rules_run_on_what_is_present_valid_and_defaulted():
    items = f"{{type: object, properties: {{n: {{type: integer, default: 9}}}}, {rule('self.n < 5')}}}"
    definition = xrd(f"a: {{type: array, items: {items}}}")
    assert problems(instance("{}"), definition) == []
    assert problem(instance("a:\n- n: 1\n- {}"), definition) == "7:5: spec.a[1] breaks the rule `self.n < 5`"
    assert "must be a whole number" in problem(instance("a: [n: x]"), definition)


def test_a_rule_at_the_root_sees_the_name():
    definition = xrd(FIELDS, root=rule("self.metadata.name == self.spec.name", message="names differ"))
    assert problems(instance("name: a"), definition) == []
    assert problem(instance("name: b"), definition) == "1:1: this manifest is not valid: names differ"


def test_old_self_is_compared_only_in_an_update():
    definition = xrd(f"{{size: {{type: integer, {rule('self > oldSelf')}}}, name: {{type: string}}}}")
    for previous in (None, {"name": "a"}, {"size": 2}, {"size": 3}):
        assert problems(instance("size: 3"), definition, previous=previous) == []
    said = problem(instance("size: 3"), definition, previous={"size": 4})
    assert said == "5:3: spec.size breaks the rule `self > oldSelf`"


def test_an_optional_old_self_runs_on_creation_too():
    keep = rule("self >= 10 || (oldSelf.hasValue() && oldSelf.value() < 10)", optionalOldSelf=True)
    definition = xrd(f"size: {{type: integer, {keep}}}")
    assert problems(instance("size: 3"), definition, previous={"size": 2}) == []
    assert "breaks the rule" in problem(instance("size: 3"), definition, previous={"size": 20})
    assert "breaks the rule" in problem(instance("size: 3"), definition)


def test_items_are_matched_with_earlier_ones_by_their_keys():
    fields = f"{{id: {{type: string}}, size: {{type: integer, {rule('self == oldSelf')}}}}}"
    listed = f"type: array, items: {{type: object, properties: {fields}}}"
    assert "cannot use oldSelf in a list" in problem(xrd(f"a: {{{listed}}}"))

    definition = xrd(f"a: {{{listed}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id]}}")
    previous = {"a": [{"id": "p", "size": 1}, {"id": "q", "size": 2}]}
    said = problem(instance("a: [{id: q, size: 2}, {id: p, size: 5}]"), definition, previous=previous)
    assert "spec.a[1].size breaks" in said


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("lists.range(999).all(a, lists.range(999).all(b, a + b >= 0))", "Iteration budget exceeded"),
        ("lists.range(9000).all(a, lists.range(999999).size() > 0)", "more time or memory"),
        ("[self.name]" + ".map(s, s.replace('-', s))" * 6 + ".size() > 0", "more time or memory"),
    ],
)
def test_a_costly_rule_is_stopped_and_the_next_one_runs(text, reason, monkeypatch):
    monkeypatch.setattr(process, "SECONDS", 0.4)
    assert reason in problem(instance(SPEC), ruled(text))
    assert valid(instance(SPEC), ruled("self.size == 3")).spec["size"] == 3
