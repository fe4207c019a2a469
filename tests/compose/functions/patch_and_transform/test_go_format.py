"""The expected values follow the documentation of Go's fmt and encoding/json."""

import pytest

from trueup.compose.functions.patch_and_transform.go_format import as_json, sprintf


@pytest.mark.parametrize(
    ("reason", "template", "arguments", "text"),
    [
        ("arguments go in order", "%s-%s", ["a", "b"], "a-b"),
        ("a doubled sign takes none", "100%% %s", ["a"], "100% a"),
        ("an index picks one, and the next follows it", "%[2]s %[1]s %s", ["a", "b"], "b a b"),
        ("with an index, unused ones are no mistake", "%[1]s", ["a", "b"], "a"),
        ("an index may follow the width", "%3[1]d", [7], "  7"),
        ("a whole number suits %d", "%dGi", [20], "20Gi"),
        ("also when it came as a float", "%d", [20.0], "20"),
        ("and suits %f, the usual way round %d", "%.0f", [20], "20"),
        ("%v has no exponent for a whole number", "%v", [1_000_000], "1000000"),
        ("%v is shortest for a fraction", "%v %v", [0.1, 0.00001], "0.1 1e-05"),
        ("%g is shortest too", "%g %g %.2g", [100, 1234567, 1.25], "100 1.234567e+06 1.2"),
        ("%f and %e have six digits", "%f %e", [1.5, 1500], "1.500000 1.500000e+03"),
        ("zeros go after the sign", "%05d %+d", [-42, 1], "-0042 +1"),
        ("other bases", "%x %#X %o %b", [255, 255, 8, 5], "ff 0XFF 10 101"),
        ("characters", "%c %q %U", [65, 65, 65], "A 'A' U+0041"),
        ("width pads either side", "%3s|%-3s|", ["a", "b"], "  a|b  |"),
        ("precision cuts a string", "%.2s", ["éèa"], "éè"),
        ("%q quotes", "%q", ['a"\né\x01'], '"a\\"\\né\\x01"'),
        ("%x spells a string's bytes", "%x", ["hi"], "6869"),
        ("booleans", "%t %v", [True, False], "true false"),
        ("a verb reaches each item", "%q", [["a", "b"]], '["a" "b"]'),
        ("a map is in key order", "%v", [{"b": [1, None], "a": True}], "map[a:true b:[1 <nil>]]"),
        ("types", "%T %T", ["a", []], "string []interface {}"),
        ("a string does not suit %d", "%d", ["a"], "%!d(string=a)"),
        ("a fraction does not suit %d", "%d", [1.5], "%!d(float64=1.5)"),
        ("a boolean does not suit %s", "%s", [True], "%!s(bool=true)"),
        ("null", "%v %s", [None, None], "<nil> %!s(<nil>)"),
        ("too few", "%s %s", ["a"], "a %!s(MISSING)"),
        ("too many", "fixed", ["a"], "fixed%!(EXTRA string=a)"),
        ("an index out of range", "%[2]s", ["a"], "%!s(BADINDEX)"),
        ("no verb", "%s%", ["a"], "a%!(NOVERB)"),
    ],
)
def test_sprintf(reason, template, arguments, text):
    assert sprintf(template, arguments, 1000) == text, reason


@pytest.mark.parametrize("template", ["%999999999s", "%.2000f", "%" + "9" * 5000 + "d", "%1000[1]s" * 2])
def test_sprintf_is_bounded(template):
    with pytest.raises(ValueError, match=r"at most|limit"):
        sprintf(template, ["a"], 1500)


def test_a_width_is_weighed_for_every_member_of_a_list():
    with pytest.raises(ValueError, match="limit"):
        sprintf("%1000v", [[[None] * 1000] * 1000], 100_000_000)


def test_json_is_compact_sorted_and_safe_for_html():
    value = {"b": [1, 2.5, 1e-7, None, True], "a": "<é&>"}
    assert as_json(value) == '{"a":"\\u003cé\\u0026\\u003e","b":[1,2.5,1e-7,null,true]}'
