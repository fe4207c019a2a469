import pytest

from trueup.compose.fieldpaths import BadPath, NotFound, expand, parse, read, write

BODY = {"a": [{"b": 1}], "null": None, "text": "x"}


@pytest.mark.parametrize(
    ("reason", "text", "path"),
    [
        ("dots part fields", "a.b", ("a", "b")),
        ("a bracketed number is an index", "a[0].b", ("a", 0, "b")),
        ("a number after a dot is a field", "a.0", ("a", "0")),
        ("brackets hold dots and slashes", "a[some.key/x]", ("a", "some.key/x")),
        ("double quotes are optional", 'a["some.key/x"]', ("a", "some.key/x")),
        ("single quotes are optional", "a['some.key/x']", ("a", "some.key/x")),
        ("a quoted number is a field", "a['0']", ("a", "0")),
        ("a signed number is a field", "a[-1]", ("a", "-1")),
        ("brackets may follow brackets", "a[0][1]", ("a", 0, 1)),
        ("brackets may come first", "[a.b].c", ("a.b", "c")),
    ],
)
def test_parsing(reason, text, path):
    assert parse(text) == path, reason


@pytest.mark.parametrize(
    "text", ["", ".a", "a.", "a..b", "a[]", "a.[0]", "a[0", "a]", "a[[0]]", "a" + ".a" * 100]
)
def test_an_invalid_path_is_refused(text):
    with pytest.raises(BadPath):
        parse(text)


@pytest.mark.parametrize(
    ("reason", "text", "error"),
    [
        ("a missing key", "a[0].c", NotFound),
        ("an index past the end", "a[1]", NotFound),
        ("a field of null", "null.b", NotFound),
        ("a field of a string", "text.b", BadPath),
        ("a field of a list", "a.b", BadPath),
        ("an index into a map", "a[0][0]", BadPath),
        ("an index into a string", "text[0]", BadPath),
    ],
)
def test_what_is_missing_differs_from_what_is_of_the_wrong_type(reason, text, error):
    with pytest.raises(error):
        read(BODY, parse(text))


def test_a_null_at_the_end_is_found():
    assert read(BODY, ("null",)) is None


def test_writing_makes_maps_and_lists_and_pads_with_null():
    body = {"a": None}
    write(body, parse("a.b[2].c"), 1)
    assert body == {"a": {"b": [None, None, {"c": 1}]}}


@pytest.mark.parametrize(
    ("text", "message"), [("text.b", "text is a string"), ("b[9999999999]", "above 1024")]
)
def test_writing_refuses(text, message):
    with pytest.raises(BadPath, match=message):
        write(dict(BODY), parse(text), 1)


@pytest.mark.parametrize(
    ("reason", "body", "text", "paths"),
    [
        ("each item of a list", {"a": [{}, {}]}, "a[*].b", [("a", 0, "b"), ("a", 1, "b")]),
        ("each key of a map", {"a": {"x": 1, "*": 2}}, "a[*]", [("a", "x"), ("a", "*")]),
        ("only what exists, at each level", {"a": [{"b": [1]}, {}]}, "a[*].b[*]", [("a", 0, "b", 0)]),
        ("nothing for a missing list", {}, "a[*].b", []),
    ],
)
def test_wildcards(reason, body, text, paths):
    assert list(expand(body, parse(text))) == paths, reason
