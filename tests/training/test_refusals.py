"""A bad spec, or a program whose parts cannot be told, gets an error that says what is wrong, and no files."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import CORPUS, SAMPLES, read

WHOLE = CORPUS / "split/while_33/whole.pir"
SPEC = json.loads(read(CORPUS / "split/while_33/case.json"))
KEYS = ["forward_range", "backward_range", "inputs", "params", "outputs", "input_grads", "param_grads", "output_grads"]


def refusal(cli, tmp_path, spec=None, whole=None):
    (tmp_path / "whole.pir").write_text(read(WHOLE) if whole is None else whole)
    (tmp_path / "spec.json").write_text(spec if isinstance(spec, str) else json.dumps(spec, indent=1))
    options = [] if spec is None else ["--spec", tmp_path / "spec.json"]
    reply = cli("split", tmp_path / "whole.pir", *options, "-o", tmp_path / "out", status=2)
    assert not (tmp_path / "out").exists()
    return reply.err


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"forward_range": [0]}, r"spec.json:3:2: error: forward_range must be two integers"),
        ({"forward_range": [False, True]}, "must be two integers"),
        ({"backward_range": [22, 99]}, "no range of the 40 top-level ops"),
        ({"backward_range": [10, 37]}, "starts at op 10, before forward_range ends at op 19"),
        ({"inputs": "x"}, "inputs must be a list"),
        ({"outputs": [None]}, "outputs must hold names, not null"),
        ({"outputs": ["ouput_0"]}, r"spec.json:\d+:3: .* lists 'ouput_0'(?s:.*)did you mean 'output_0'"),
        ({"inputs": ["output_0"]}, "which the program computes itself"),
        ({"param_grads": ["grad_output_1"]}, "param_grads has 1 item, but params has 2"),
        ({"forward_range": [1, 19]}, r"whole.pir:\d+:\d+: .* forward program needs %inlet_0, .* line 2 is outside"),
        ({"output_grads": [None]}, r"backward program needs %29(?s:.*)list it in output_grads"),
        ({"backward_range": [19, 37]}, "%29 is an output gradient"),
        ({"backward_range": [22, 36]}, "backward program needs %74"),
        ({"outputs": ["%15"]}, "%15 is defined inside a region"),
    ],
)
def test_bad_spec(cli, tmp_path, changes, expected):
    assert re.search(expected, refusal(cli, tmp_path, SPEC | changes))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"inputs": [}', "spec.json:1:13: error: the spec is not JSON"),
        ("[]", "must be a JSON object"),
        ("[" * 100_000, "nested too deep"),
        (json.dumps(SPEC).replace('"params"', '"param"'), "is 'param' meant to be 'params'?"),
        ("{}", f"the spec lacks {', '.join(KEYS)}"),
    ],
    ids=["syntax", "list", "deep", "misspelt", "empty"],
)
def test_unreadable_spec(cli, tmp_path, text, expected):
    assert expected in refusal(cli, tmp_path, text)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("output_", "outputs (output_N)"), ("grad_input_", "seeds (grad_input_N)"), ("grad_output_", "(grad_output_N)")],
)
def test_missing_exports_are_named(cli, tmp_path, name, expected):
    error = refusal(cli, tmp_path, whole=re.sub(rf'.*output_name:"{name}.*\n', "", read(WHOLE)))
    assert expected in error
    assert "--spec" in error


@pytest.mark.parametrize(("name", "expected"), [("middle_0", "would call both"), ("a b", "cannot be printed")])
def test_name_that_the_backward_half_cannot_take(cli, tmp_path, name, expected):
    assert expected in refusal(cli, tmp_path, whole=read(WHOLE).replace("linear_0.w_0", name))


def test_folder_that_is_a_file(cli, tmp_path):
    (tmp_path / "out").write_text("mine")
    assert "cannot create it" in cli("split", WHOLE, "-o", tmp_path / "out", status=2).err
    assert read(tmp_path / "out") == "mine"


def test_spec_as_windows_saves_it(cli, tmp_path):
    (tmp_path / "spec.json").write_bytes(read(SAMPLES / "mlp_train_spec.json").replace("\n", "\r\n").encode("utf-16"))
    specs = tmp_path / "spec.json", SAMPLES / "mlp_train_spec.json"
    assert len({cli("split", SAMPLES / "mlp_train.pir", "--spec", spec, "-o", tmp_path).out for spec in specs}) == 1


NAMES = st.sampled_from([None, "output_0", "grad_input_0", "linear_0.w_0", "%stack_0", "%arg_0", "%5", "%44", "%70"])
CHANGES = st.one_of(
    st.tuples(st.sampled_from(KEYS[:2]), st.lists(st.integers(-1, 41), min_size=2, max_size=2).map(sorted)),
    st.tuples(st.sampled_from(KEYS[2:]), st.lists(NAMES, max_size=2)),
)


@settings(max_examples=150)
@given(st.lists(CHANGES, min_size=1, max_size=2))
def test_any_spec_is_refused_or_gives_valid_programs(cli, tmp_path, changes):
    (tmp_path / "spec.json").write_text(json.dumps(SPEC | dict(changes)))
    status = cli("split", WHOLE, "--spec", tmp_path / "spec.json", "-o", tmp_path, status=None).status
    assert status in (0, 2)
    if status == 0:
        cli("verify", tmp_path / "forward.pir", tmp_path / "backward.pir")


def test_the_program_and_the_spec_cannot_both_come_from_stdin(cli, tmp_path):
    reply = cli("split", "-", "--spec", "-", "-o", tmp_path, stdin=WHOLE.read_bytes(), status=2)
    assert "standard input can be read only once" in reply.err
