"""Two exports of one model, which Paddle numbers and stores in its own way."""

import json
from pathlib import Path

import pytest

import pirc
from pirc.diff import compare
from tests.support import SAMPLES, braced, data, fetch, model_of, parameter, read

DATA = Path(__file__).parent / "data"


def stack(*layers):
    """Each layer is the number of its weight, or that and an activation. Layers are numbered as they are called."""
    lines = [data("x0", "4x4xf32")]
    for place, layer in enumerate(layers):
        number, *activation = str(layer).split()
        name = f'struct_name:"/Linear{f"_{place}" * bool(place)}/"'
        lines.insert(0, parameter(f"w{place}", "4x4xf32").replace(f'"w{place}"', f'"linear_{number}.w_0"'))
        lines.append(f"(%y{place}) = matmul (%x{place}, %w{place}) {{{name}}}")
        lines.append(f"(%x{place + 1}) = {activation[0] if activation else 'relu'} (%y{place}) {{{name}}}")
    return "\n".join([*lines, f'(%out) = fetch (%x{len(layers)}) {{name:"out"}}'])


def compared(old, new):
    return compare(pirc.parse(braced(old)), pirc.parse(braced(new)), finds_renumbering=True)


@pytest.mark.parametrize("place", [0, 3, 6])
def test_a_new_layer_is_its_own_ops_and_one_rewired_use(place):
    found = compared(stack(*range(6)), stack(*(f"{n} tanh" if n == place else n for n in range(7))))
    assert sorted(op.short_name for op in found.added) == ["builtin.parameter", "matmul", "tanh"]
    assert (found.removed, len(found.changed)) == ([], 1)
    # The new activation may be taken to have come with the layer before it, or with the one after.
    assert all(("parameter", f"linear_{n}.w_0", f"linear_{n + 1}.w_0") in found.renumbered for n in range(place + 1, 6))


def test_a_layer_that_is_created_last_and_called_early_renumbers_only_layers():
    found = compared(stack(0, 1, 2, 3), stack(0, 4, 1, 2, 3))
    assert (found.size, {each.kind for each in found.renumbered}) == (4, {"layer"})


@pytest.mark.parametrize("numbers", [(0, 2, 1, 3), (0, 1, 1, 3), (1, 2, 3, 0)])
def test_weights_that_were_swapped_or_merged_are_a_change(numbers):
    assert compared(stack(0, 1, 2, 3), stack(*numbers)).size > 0


def test_renumbering_alone_is_one_line_and_weights_are_compared_across_it(cli, tmp_path):
    old, new = model_of(stack(0, 1)), model_of(stack(1, 2))
    pirc.save(old, tmp_path / "old.json")
    pirc.save(new, tmp_path / "new.json")
    files = tmp_path / "old.json", tmp_path / "new.json"
    line = "? Paddle renumbered 2 parameters, such as linear_0.w_0 → linear_1.w_0"
    assert cli("diff", *files, status=1).out.splitlines()[2:] == [line]
    report = json.loads(cli("diff", *files, "--json", status=1).out)
    assert {"kind": "parameter", "before": "linear_1.w_0", "after": "linear_2.w_0"} in report["renumbered"]
    cli("diff", *files, "--ignore-attr", "parameter_name")


def test_one_model_from_two_releases_is_no_difference_but_another_slope_is(cli, tmp_path):
    old, new = DATA / "leaky_30.json", DATA / "leaky_33.json"
    assert "was stored as f32, and is f64" in cli("diff", old, new).out
    (tmp_path / "edited.json").write_text(read(new).replace('"D":0.01', '"D":0.0100001'))
    assert "→ 0.0100001" in cli("diff", old, tmp_path / "edited.json", status=1).out


def test_annotations_stand_on_the_lines_of_the_second_file(cli, tmp_path):
    (tmp_path / "a.pir").write_text(braced(f"{data('x', '2xf32')}\n(%e) = exp (%x)\n(%y) = relu (%x)\n{fetch('y')}"))
    (tmp_path / "b.pir").write_text(braced(f"{data('x', '2xf32')}\n(%y) = tanh (%x)\n{fetch('y')}"))
    reply = cli("diff", tmp_path / "a.pir", tmp_path / "b.pir", "--annotate", "--json", "-q", status=1)
    assert json.loads(reply.out) and [line.partition("b.pir,")[2] for line in reply.err.splitlines()] == [
        "line=2,title=pirc::removed: pd_op.exp at line 3 of the first program",
        "line=3,title=pirc::changed: pd_op.tanh: name: pd_op.relu → pd_op.tanh",
    ]


def test_one_program_option_picks_from_the_side_that_is_a_log(cli, tmp_path):
    log, one = SAMPLES / "detach.log", tmp_path / "one.pir"
    cli("opt", log, "--program", 5, "-o", one)
    cli("diff", one, log, "--program", 5)
    cli("diff", log, "-", "--program", 5, stdin=one.read_bytes())
    cli("diff", "-", one, "--program", 5, stdin=log.read_bytes())
    cli("diff", log, one, "--program", 6, status=1)
    assert "no program has the number 5" in cli("diff", one, one, "--program", 5, status=2).err


def test_a_pointer_for_weights_stops_only_the_commands_that_need_them(cli, tmp_path):
    model = tmp_path / "model.json"
    model.write_bytes((SAMPLES / "convnet/model.json").read_bytes())
    (tmp_path / "model.pdiparams").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert cli("opt", model).out == cli("opt", SAMPLES / "convnet").out
    assert "only the first model has its weights" in cli("diff", SAMPLES / "convnet/model.json", model).out
    assert "Git LFS pointer" in cli("opt", model, "-o", tmp_path / "out/model.json", status=2).err
