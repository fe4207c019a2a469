import pytest

from tests.support.composing import part, patching, run
from trueup.compose.protocol import Fatal


def of(kind):
    return lambda **fields: {"type": kind, kind: fields}


lookup, match, math, string, convert = map(of, ("map", "match", "math", "string", "convert"))
A = {"literal": "a", "result": "literal"}
HAS_A = {"type": "regexp", "regexp": "a+", "result": {"by": "regexp"}}
DOUBLE = math(type="Multiply", multiply=2)


def to(name):
    return string(type="Convert", convert=name)


def extract(pattern, **more):
    return string(type="Regexp", regexp={"match": pattern, **more})


def transformed(value, *transforms):
    patch = {"fromFieldPath": "spec.value", "toFieldPath": "out", "transforms": list(transforms)}
    return run([patching(part(patch))], xr={"spec": {"value": value}}).resources["part"].body["out"]


@pytest.mark.parametrize(
    ("reason", "transform", "value", "result"),
    [
        ("a map's values may be any JSON", lookup(a={"n": [1]}), "a", {"n": [1]}),
        ("even null", lookup(a=None), "a", None),
        ("the first hit wins", match(patterns=[A, HAS_A]), "a", "literal"),
        ("a literal is whole and a regexp unanchored", match(patterns=[A, HAS_A]), "bab", {"by": "regexp"}),
        ("no hit gives the fallback", match(patterns=[A], fallbackValue=5), "b", 5),
        ("which is null if unset", match(patterns=[A]), "b", None),
        ("or the input", match(patterns=[A], fallbackTo="Input"), "b", "b"),
        ("Multiply keeps a whole number whole", DOUBLE, 21, 42),
        ("and a fraction a fraction", DOUBLE, 1.25, 2.5),
        ("ClampMin raises", math(type="ClampMin", clampMin=3), 1, 3),
        ("ClampMin leaves", math(type="ClampMin", clampMin=0), 4, 4),
        ("ClampMax lowers", math(type="ClampMax", clampMax=3), 9, 3),
        ("clamping compares the truncated value", math(type="ClampMax", clampMax=3), 3.9, 3.9),
        ("Format has one argument", string(type="Format", fmt="db-%s"), "a", "db-a"),
        ("%d takes a composite's integer", string(type="Format", fmt="%dGi"), 20, "20Gi"),
        ("a mismatch is written out", string(type="Format", fmt="%d"), "a", "%!d(string=a)"),
        ("ToUpper goes letter by letter", to("ToUpper"), "straße", "STRAßE"),
        ("ToLower", to("ToLower"), "AÉ", "aé"),
        ("what is no string is printed first", to("ToUpper"), True, "TRUE"),
        ("ToBase64", to("ToBase64"), "hi?", "aGk/"),
        ("FromBase64 passes over line breaks", to("FromBase64"), "aGk/\n", "hi?"),
        ("ToJson", to("ToJson"), {"b": 1, "a": "<"}, '{"a":"\\u003c","b":1}'),
        ("ToJson quotes a string", to("ToJson"), "a", '"a"'),
        ("ToSha1 hashes raw bytes", to("ToSha1"), "abc", "a9993e364706816aba3e25717850c26c9cd0d89d"),
        ("or else the JSON", to("ToSha1"), {}, "bf21a9e8fbc5a3846fb05b4fa0859e0917b2202f"),
        ("ToAdler32 is decimal", to("ToAdler32"), "Wikipedia", "300286872"),
        ("TrimPrefix trims once", string(type="TrimPrefix", trim="a"), "aab", "ab"),
        ("TrimSuffix trims once", string(type="TrimSuffix", trim="b"), "abb", "ab"),
        ("Regexp gives the first match", extract("[0-9]+"), "a12b34", "12"),
        ("or a group of it", extract(r"iam::(\d+):", group=1), "arn:aws:iam::42:role", "42"),
        ("a group that took no part is empty", extract("a(x)?", group=1), "a", ""),
        ("the syntax is Go's", extract(r"[[:alpha:]]\pL\z"), "1aé", "aé"),
        (
            "Join leaves no debris",
            string(type="Join", join={"separator": ", "}),
            ["a", 1, True],
            "a, 1, true",
        ),
        ("Join of nothing", string(type="Join", join={"separator": ","}), [], ""),
        ("Replace is literal and total", string(type="Replace", replace={"search": "."}), "a.b.c", "abc"),
        ("Replace", string(type="Replace", replace={"search": "a", "replace": "$1"}), "aa", "$1$1"),
        ("string to int", convert(toType="int"), "-42", -42),
        ("int64 is int", convert(toType="int64"), "42", 42),
        ("string to float", convert(toType="float64"), "1.5", 1.5),
        ("string to string", convert(toType="string"), "a", "a"),
        *(
            ("a true word", convert(toType="bool"), it, True)
            for it in ("1", "t", "T", "true", "TRUE", "True")
        ),
        *(
            ("a false word", convert(toType="bool"), it, False)
            for it in ("0", "f", "F", "false", "FALSE", "False")
        ),
        ("1 is true", convert(toType="bool"), 1, True),
        ("no other number is", convert(toType="bool"), 2, False),
        ("true is 1", convert(toType="int"), True, 1),
        ("false is 0", convert(toType="float64"), False, 0),
        ("bool to string", convert(toType="string"), True, "true"),
        ("int to string", convert(toType="string"), 1_000_000, "1000000"),
        ("float to int truncates", convert(toType="int"), -2.9, -2),
        ("float to string has no exponent", convert(toType="string"), 1e-7, "0.0000001"),
        ("a binary quantity", convert(toType="float64", format="quantity"), "1.5Gi", 1610612736),
        ("a small quantity", convert(toType="float64", format="quantity"), "250m", 0.25),
        ("E alone is exa", convert(toType="float64", format="quantity"), "1E", 10**18),
        ("a quantity with an exponent", convert(toType="float64", format="quantity"), "1E3", 1000),
        ("JSON to object", convert(toType="object", format="json"), '{"a": 1.0}', {"a": 1}),
        ("JSON to array", convert(toType="array", format="json"), '["a"]', ["a"]),
    ],
)
def test_a_transform(reason, transform, value, result):
    got = transformed(value, transform)
    assert (got, type(got)) == (result, type(result)), reason


@pytest.mark.parametrize(
    ("name", "start", "length"), [("ToSha256", "ba7816bf", 64), ("ToSha512", "ddaf35a1", 128)]
)
def test_the_longer_hashes(name, start, length):
    digest = transformed("abc", to(name))
    assert (digest[:8], len(digest)) == (start, length)


def test_transforms_are_chained_in_order():
    assert transformed("21", convert(toType="int"), DOUBLE, string(type="Format", fmt="%03d")) == "042"


@pytest.mark.parametrize(
    ("transform", "value", "message"),
    [
        (lookup(a=1, b=2), "c", "no entry for 'c', only a and b"),
        (lookup(a=1), 1, "a map takes a string, not a number"),
        (match(patterns=[A]), 1, "a match takes a string"),
        (match(patterns=[A], fallbackTo="Input", fallbackValue=1), "a", "fallbackValue cannot be given"),
        (DOUBLE, "2", "math takes a number, not a string"),
        (DOUBLE, True, "math takes a number, not a boolean"),
        (DOUBLE, 2**62, "too large"),
        (math(type="Multiply", multiply=1.5), 2, "multiply must be a whole number"),
        (math(type="ClampMin", multiply=1), 2, "clampMin is required for ClampMin"),
        (to("FromBase64"), "a!", "not base64"),
        (extract("x"), "a", "does not match x"),
        (extract("(x)", group=2), "x", "group is 2, but the expression has only 1"),
        (extract("(?=x)"), "x", "not a regular expression as Go reads them"),
        # With backtracking, this would outlast the test run.
        (extract("(a+)+$"), "a" * 200 + "b", "does not match"),
        (string(type="Join", join={"separator": ","}), "a", "Join takes a list"),
        (string(type="Replace", replace={"search": "a", "replace": "a" * 2000}), "a" * 2000, "limit"),
        (convert(toType="string"), ["a"], "not a list"),
        (convert(toType="string"), None, "not null"),
        (convert(toType="bool"), "yes", "cannot be read as bool"),
        (convert(toType="int"), "1.5", "cannot be read as int"),
        (convert(toType="float64"), "1e999", "too large"),
        (convert(toType="float64", format="quantity"), "1GB", "not a quantity"),
        (convert(toType="int", format="quantity"), "1Gi", "`format: quantity` cannot give int"),
        (convert(toType="object"), "{}", "only with `format: json`"),
        (convert(toType="object", format="json"), "[]", "holds a list, not an object"),
        (convert(toType="array", format="json"), "[NaN]", "not JSON"),
        (convert(toType="array", format="json"), "[" * 100_000, "not JSON"),
    ],
    ids=lambda it: it[:40] if isinstance(it, str) else "",
)
def test_a_transform_that_fails_is_fatal_and_named(transform, value, message):
    with pytest.raises(Fatal, match=message) as failure:
        transformed(value, transform)
    assert failure.value.path[:6] == ("resources", 0, "patches", 0, "transforms", 0)
