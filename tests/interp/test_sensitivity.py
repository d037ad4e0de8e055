"""Small changes that `check` and `diff` must see, and rounding that they must not mistake for one."""

import json
import shutil

import pytest

import pirc
from pirc.check.equivalence import compare
from tests.support import SAMPLES, braced, data, fetch, full, ints, parameter, program_of, read

X = data("x", "4x8xf32")


def compared(listing, first, second):
    return compare(*(program_of(f"{listing.replace('HOLE', filling)}\n{fetch('y')}") for filling in (first, second)))


CHANGES = {
    "a bound that small inputs never reach": (f"{X}\n(%y) = HOLE (%x) {{}}", "relu", "relu6"),
    "a far bound": (f"{X}\n{full('a', 0)}\n{full('b', 'HOLE')}\n(%y) = clip (%x, %a, %b) {{}}", "5000", "5001"),
    "a tie with a constant": (f"{X}\n{full('c', 0.37)}\n(%y) = HOLE (%x, %c) {{}}", "greater_than", "greater_equal"),
    "a far bound in a full_like": (
        f"{X}\n{full('c', 700)}\n(%f) = full_like (%x, %c) {{dtype:float32}}\n(%y) = HOLE (%x, %f) {{}}",
        "greater_than",
        "greater_equal",
    ),
    "a tie of two inputs": (f"{X}\n{data('z', '4x8xf32')}\n(%y) = HOLE (%x, %z) {{}}", "less_than", "less_equal"),
    "a tie of integers": (
        f"{data('x', '4xi64')}\n{full('c', 700, '1xi64')}\n(%y) = HOLE (%x, %c) {{}}",
        "less_than",
        "less_equal",
    ),
    "a tiny output": (f"{X}\n{full('c', 1e-9)}\n(%a) = HOLE (%x) {{}}\n(%y) = multiply (%a, %c) {{}}", "sin", "cos"),
    "a threshold on a sum": (
        f"{X}\n{ints('all')}\n(%s) = sum (%x, %all) {{}}\n{full('c', 'HOLE')}\n(%y) = greater_than (%s, %c) {{}}",
        "0.3",
        "0.4",
    ),
    "a small error beside a mask": (
        f"{X}\n{full('m', -1.234567e9, '1x8xf32')}\n{full('c', 'HOLE')}\n(%a) = multiply (%x, %c) {{}}\n"
        f"{full('axis', 0, '1xi32')}\n(%v) = builtin.combine (%a, %m) {{}}\n(%y) = concat (%v, %axis) {{}}",
        "1",
        "1.001",
    ),
    "a dtype": (f"{X}\n(%y) = cast (%x) {{dtype:HOLE}} -> tensor<4x8xf64>", "float64", "int32"),
    "a batch size": (f"{data('x', '-1x2xf32')}\n{ints('s', 'HOLE')}\n(%y) = reshape (%x, %s) {{}}", "-1", "8"),
    "a lost update": (
        f"{X}\nHOLE\n(%y) = relu (%x) {{}}",
        f"{parameter('w', '4x8xf32')}\n(%v) = add_ (%w, %x) {{}}",
        "",
    ),
}


@pytest.mark.parametrize("case", CHANGES)
def test_a_change_is_caught(case):
    listing, first, second = CHANGES[case]
    assert compared(listing, first, first).is_equal
    assert not compared(listing, first, second).is_equal


def test_noise_in_a_tensor_that_is_zero_on_paper_is_no_difference():
    listing = f"{X}\n{full('c', 0.37)}\n(%a) = multiply (%x, %c) {{}}\nHOLE\n(%y) = subtract (%b, %x) {{}}"
    comparison = compared(listing, "(%b) = divide (%a, %c) {}", "(%b) = assign (%x) {}")
    assert comparison.is_equal and comparison.largest_error > 0


def test_rounding_that_decides_a_tie_is_no_difference():
    listing = f"{X}\n{full('c', 41)}\n{full('one', 1)}\nHOLE\n(%y) = greater_equal (%b, %one) {{}}"
    there_and_back = "(%a) = divide (%x, %c) {}\n(%b) = multiply (%a, %c) {}"
    assert compared(listing, there_and_back, "(%b) = assign (%x) {}").is_equal


def test_an_overflow_of_float16_on_wide_data_is_no_difference():
    listing = f"{data('x', '4x8xf16')}\n{full('c', 900, '1xf16')}\nHOLE\n(%y) = tanh (%b) {{}}"
    there_and_back = "(%a) = multiply (%x, %c) {}\n(%b) = divide (%x, %a) {}"
    widened = (
        "(%w) = cast (%x) {dtype:float32}\n(%k) = cast (%c) {dtype:float32}\n(%a) = multiply (%w, %k) {}\n"
        "(%q) = divide (%w, %a) {}\n(%b) = cast (%q) {dtype:float16}"
    )
    assert compared(listing, there_and_back, widened).is_equal


def test_an_output_that_never_varied_gets_a_warning():
    listing = f"{data('x', '-1x8xf32')}\n(%a) = abs (%x) {{}}\n(%b) = subtract (%x, %a) {{}}\n(%y) = HOLE (%b) {{}}"
    assert "the same in every trial" in compared(listing, "relu", "relu6").warnings[0].message
    assert not compared(listing, "tanh", "tanh").warnings


def test_generated_inputs_have_sizes_that_the_program_takes(cli):
    listing = f"{data('x', '-1x-1xf32')}\n{ints('s', 0, 7, -1)}\n(%a) = reshape (%x, %s) {{}}\n(%y) = assign (%a) {{}}"
    text = braced(f"{listing}\n(%z) = relu (%y) {{}}\n(%w) = exp (%y) {{}}\n{fetch('z')}").encode()
    assert "[4, 7, 1]" in cli("run", "-", "--random-inputs", stdin=text).out
    cli("opt", "-", "-p", "dce", "--check", stdin=text)
    refusal = cli("opt", "-", "-p", "dce", "--check", "--dynamic-size", 5, stdin=text, status=2).err
    assert "generated with 'x' 5x5" in refusal and "--dynamic-size" in refusal


@pytest.fixture
def save(cli, tmp_path):
    def saved(name, *lines):
        cli("opt", "-", "-o", tmp_path / f"{name}.json", stdin=braced("\n".join(lines)).encode())
        return tmp_path / f"{name}.json"

    return saved


def test_the_order_of_a_models_inputs_and_outputs_counts(cli, save):
    z, body = data("z", "4x8xf32"), "(%a) = subtract (%x, %z) {}\n(%b) = relu (%x) {}"
    model = save("model", X, z, body, fetch("a"), fetch("b"))
    inputs, outputs = save("in", z, X, body, fetch("a"), fetch("b")), save("out", X, z, body, fetch("b"), fetch("a"))
    for command in ("check", "diff"):
        for other in (inputs, outputs):
            assert "by position" in cli(command, model, other, status=1).out


def test_renamed_inputs_and_outputs_can_be_paired(cli, save):
    old = save("old", X, "(%y) = relu (%x) {}", fetch("y"))
    new = save("new", data("image", "4x8xf32"), "(%scores) = relu (%image) {}", fetch("scores"))
    assert "--rename" in cli("check", old, new, status=1).out
    assert "--rename" in cli("check", old, new, "--rename", "y=scores", status=1).err
    cli("check", old, new, "--rename", "y=scores", "--rename", "x=image")
    cli("check", old, new, "--rename", "w=scores", status=2)


def test_lost_or_changed_weights_and_formats_are_told(cli, tmp_path):
    def told():
        report = json.loads(cli("diff", SAMPLES / "convnet", copy, "--json").out)
        return [entry["kind"] for entry in report.get("storage", [])]

    copy = shutil.copytree(SAMPLES / "convnet", tmp_path / "copy")
    assert told() == []
    weights = copy / "model.pdiparams"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    assert told() == ["weights"]
    weights.unlink()
    assert told() == ["weights"]
    assert "has no weights" in cli("check", SAMPLES / "convnet", copy, status=2).err
    version = pirc.load(copy).saved.version
    text = read(copy / "model.json").replace(f'"version":{version}', f'"version":{version - 1}')
    (copy / "model.json").write_text(text.replace('"0.a_i32","D":-1', '"0.a_i64","D":-1'))
    assert told() == ["format", "width", "weights"]
