from copy import deepcopy

import pytest

from tests.support.programs import failure, request, template
from trueup.compose.functions.go_templating import GoTemplating
from trueup.compose.protocol import ENVIRONMENT, Condition, Resource, Selector, Severity, State

META = "apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1\n"
BUCKET = (
    'apiVersion: s3/v1\nkind: Bucket\nmetadata:\n  annotations:\n    {{ setResourceNameAnnotation "b" }}\n'
)


@pytest.fixture(scope="module")
def function():
    return GoTemplating()


def evaluate(function, expression, **fields):
    text = META + "kind: Context\ndata: {value: {{ toJson (" + expression + ") }} }"
    return function.run(request(template(text), **fields)).context["value"]


def test_a_resource_is_read_as_kubernetes_reads_it(function):
    text = (
        f"---\n# nothing\n---\n{BUCKET}"
        '    gotemplating.fn.crossplane.io/ready: "True"\n'
        "spec:\n  size: 1\n  size: {{ .observed.composite.resource.spec.size }}\n"
        "  base: &base {flag: yes, day: 2024-01-01, text: !!str 1}\n  copy: {<<: *base, flag: 'no'}\n---\n"
    )
    earlier = {"a": Resource(body={"kind": "Kept"}), "b": Resource(body={"kind": "Replaced"})}
    resources = function.run(request(template(text), desired=State(resources=earlier))).desired.resources

    base = {"flag": True, "day": "2024-01-01", "text": "1"}
    assert resources["a"] == earlier["a"]
    assert resources["b"].ready is True
    assert resources["b"].body == {
        "apiVersion": "s3/v1",
        "kind": "Bucket",
        "metadata": {"annotations": {}},
        "spec": {"size": 20, "base": base, "copy": base | {"flag": "no"}},
    }


def test_the_composites_own_kind_is_its_status_unless_it_is_named(function):
    own = "apiVersion: example.org/v1\nkind: XDatabase\n"
    text = (
        own + 'metadata: {annotations: {gotemplating.fn.crossplane.io/ready: "False"}}\n'
        "spec: {ignored: 1}\nstatus: {a: {c: 2}}\n---\n"
        f'{own}metadata: {{annotations: {{ {{{{ setResourceNameAnnotation "child" }}}} }} }}\n'
    )
    given = request(template(text), desired=State(composite=Resource(body={"status": {"a": {"b": 1}}})))
    before = deepcopy(given)
    desired = function.run(given).desired
    assert desired.composite == Resource(body={"status": {"a": {"b": 1, "c": 2}}}, ready=False)
    assert list(desired.resources) == ["child"]
    assert given == before


def test_the_meta_documents(function):
    documents = [
        "kind: CompositeConnectionDetails\ndata: {user: YWRh, later: {{ .gone }}, bad: 'hunter2!'}",
        "kind: Context\ndata: {shared: {b: 2}}",
        "kind: ExtraResources\nrequirements:\n  one: {apiVersion: v1, kind: A, matchName: a, namespace: ns}\n"
        "  many: {apiVersion: v1, kind: A, matchLabels: {team: web}}",
        "kind: ClaimConditions\n"
        "conditions: [{type: Up, status: 'False', reason: R, target: CompositeAndClaim}]",
    ]
    step = {"source": "Inline", "inline": {"templates": [META + each for each in documents]}}
    response = function.run(request(step, context={"shared": {"a": 1}}))

    assert response.desired.composite.connection == {"user": b"ada"}
    assert [(each.severity, each.message) for each in response.results] == [
        (Severity.WARNING, "the connection detail 'bad' is left out, because it is not base64")
    ]
    assert response.context == {"shared": {"a": 1, "b": 2}}
    assert response.requirements == {
        "one": Selector(api_version="v1", kind="A", name="a", namespace="ns"),
        "many": Selector(api_version="v1", kind="A", labels=(("team", "web"),)),
    }
    assert response.conditions == (Condition(type="Up", status=False, reason="R", to_claim=True),)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (".observed.resources.db.connectionDetails.user", "YWRh"),
        ('(getComposedConnectionDetails . "db").user | b64dec', "ada"),
        ("(getCompositeResource .).metadata.name", "orders"),
        ('(getComposedResource . "db").kind', "Instance"),
        ('eq (getComposedResource . "gone") nil', True),
        ('dig "status" "id" "none" (getComposedResource . "gone")', "none"),
        ('(.observed.resources.db | getResourceCondition "Ready").Status', "True"),
        ('(getComposedResource . "db" | getResourceCondition "Ready").Reason', "Available"),
        ('(.observed.resources.gone | getResourceCondition "Ready").Status', "Unknown"),
        ('getExtraResources . "found"', [{"resource": {"kind": "A"}}]),
        ('len (getExtraResources . "none")', 0),
        (".extraResources.none", {}),
        ('getExtraResourcesFromContext . "earlier"', [1]),
        ('(getCredentialData . "login").token | toString', "abc"),
        (".desired.resources", None),
    ],
)
def test_what_a_template_sees_of_the_request(function, expression, expected):
    status = {"conditions": [{"type": "Ready", "status": "True", "reason": "Available"}]}
    found = evaluate(
        function,
        expression,
        observed={"db": Resource(body={"kind": "Instance", "status": status}, connection={"user": b"ada"})},
        required={"found": ({"kind": "A"},), "none": ()},
        context={"apiextensions.crossplane.io/extra-resources": {"earlier": {"items": [1]}}},
        credentials={"login": {"token": b"abc"}},
    )
    assert found == expected


def test_required_resources_are_passed_on_in_the_context(function):
    context = function.run(request(template("# none"), required={"a": ({"kind": "A"},)})).context
    assert context == {
        "apiextensions.crossplane.io/extra-resources": {"a": {"items": [{"resource": {"kind": "A"}}]}}
    }


def test_delims_and_options(function):
    text = META + "kind: Context\ndata: {a: '{{ kept }} [[ .gone ]]'}"
    delims = {"left": "[[", "right": "]]"}
    assert function.run(request(template(text, delims=delims))).context == {"a": "{{ kept }} <no value>"}
    assert failure(function, template(text, delims=delims, options=["missingkey=error"])).line == 3


def test_a_template_from_the_environment(function):
    step = {"source": "Environment", "environment": {"key": "text"}}
    assert not function.check(step)
    assert list(function.run(request(step, context={ENVIRONMENT: {"text": BUCKET}})).desired.resources) == [
        "b"
    ]
    assert "an earlier step must load one" in str(failure(function, step))
    assert "no text under the key 'text'" in str(failure(function, step, context={ENVIRONMENT: {}}))
    broken = failure(function, step, context={ENVIRONMENT: {"text": "\n{{ oops }}"}})
    assert str(broken).startswith("line 2 of the environment's 'text'")
    assert broken.path == ("environment", "key")


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("a: b\nc: SECRET: d", 2, "invalid YAML: mapping values are not allowed"),
        ("a: *SECRET", 1, "undefined alias"),
        ("SECRET", 1, "a mapping with an apiVersion and a kind is expected"),
        ("apiVersion: SECRET", 1, "kind is missing"),
        ("apiVersion: v1\nkind: SECRET", 1, "composition-resource-name is missing"),
        (BUCKET + "    port: [SECRET]", 1, "the annotation 'port' must be a string"),
        (BUCKET + "    gotemplating.fn.crossplane.io/ready: SECRET", 1, 'must be "True", "False"'),
        (META + "kind: SECRET", 1, "the kind must be CompositeConnectionDetails"),
        (META + "kind: ClaimConditions\nconditions: [{type: Ready}]", 1, "Ready is reserved"),
        (
            META + "kind: ExtraResources\nrequirements: {a: {matchname: SECRET}}",
            1,
            "did you mean 'matchName'",
        ),
    ],
)
def test_bad_output_is_traced_to_the_template_and_not_quoted(function, text, line, message):
    # The loop makes the lines of the output differ from those of the template.
    text = "{{ range until 9 }}\n# filler\n{{ end }}\n" + text.replace("SECRET", "{{ .context.secret }}")
    error = failure(function, template(text), context={"secret": "hunter2"})
    assert message in str(error)
    assert "hunter2" not in str(error)
    assert (error.path, error.line) == (("inline", "template"), line + 3)


def test_a_mistake_in_one_of_several_templates_is_placed_in_it(function):
    error = failure(
        function, {"source": "Inline", "inline": {"templates": ["#\n#\n", "#\n{{ fail `x` }}", "#"]}}
    )
    assert (error.path, error.line) == (("inline", "templates", 1), 2)


@pytest.mark.parametrize(
    ("step", "path", "message"),
    [
        (template("#\n{{ if }}"), ("inline", "template"), "line 2: the template does not parse"),
        (template('{{ env "HOME" }}'), ("inline", "template"), "cannot reach the environment"),
        (template('{{ getHostByName "localhost" }}'), ("inline", "template"), "cannot reach the network"),
        ({"source": "FileSystem", "fileSystem": {"dirPath": "/t"}}, ("source",), "use Inline"),
        ({"source": "Inline"}, ("inline",), "either template or templates"),
        ({"source": "Environment"}, ("environment",), "is required"),
        (template("#", options=["missingkey=eror"]), ("options", 0), "did you mean 'missingkey=error'"),
    ],
)
def test_check_reports_what_can_never_run(function, step, path, message):
    ((found, said),) = function.check(step)
    assert found == path
    assert message in said


def test_check_does_not_run_the_template(function):
    assert not function.check(template('{{ fail "only when run" }}'))


def test_time_zones_and_cryptography_work_without_files(function):
    assert evaluate(function, 'dateInZone "15 MST" (toDate "2006" "2020") "Europe/Paris"') == "01 CET"
    assert evaluate(function, 'encryptAES "key" "text" | decryptAES "key"') == "text"
