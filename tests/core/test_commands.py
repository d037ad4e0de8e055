"""What all commands do alike."""

import io
import json

import pytest

from pirc.cli.reports.tables import show_table
from tests.support import SAMPLES, read

MLP, LOG = SAMPLES / "mlp.pir", SAMPLES / "detach.log"
IDLE_PASS = "import pirc\n@pirc.register_pass('idle')\ndef idle(program, rewriter): pass\n"
pytestmark = pytest.mark.usefixtures("forget_loaded_passes")


def test_help_cuts_no_summary_short(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "52")
    assert "..." not in cli("--help").out.partition("Commands:")[2]


@pytest.mark.parametrize("command", ["diff", "check", "audit"])
def test_commands_that_compare_take_their_sides_alike(cli, command):
    both = ["--program", 5, "--program", 6]
    assert cli(command, LOG, *both, status=1).out == cli(command, LOG, LOG, *both, status=1).out
    assert "--program twice" in cli(command, LOG, "--program", 5, status=2).err
    assert "once for each" in cli(command, LOG, *both, "--program", 7, status=2).err
    assert "only once" in cli(command, "-", "-", status=2).err


@pytest.mark.parametrize("command", ["check", "audit"])
def test_two_dumps_of_a_log_get_their_no_need_buffer_set_from_it(cli, command, tmp_path):
    types = "(tensor<2xf32>) -> tensor<2xf32>"
    forward = (
        '{\n    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(cpu),shape:[2]} : () -> tensor<2xf32>\n'
        f'    (%1) = "pd_op.exp" (%0) {{}} : {types}\n    (%2) = "pd_op.tanh" (%1) {{}} : {types}\n'
        '    () = "builtin.shadow_output" (%1) {output_name:"middle_0"} : (tensor<2xf32>) -> \n'
        '    () = "builtin.shadow_output" (%2) {output_name:"output_0"} : (tensor<2xf32>) -> \n}\n'
    )
    backward = (
        "{\n    ^kw:%kwarg_middle_0\n    ^kw:%kwarg_g\n"
        '    (%0) = "pd_op.reshape_grad" (%kwarg_middle_0, %kwarg_g) {}'
        " : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>\n}\n"
    )
    after = forward.replace("tanh", "tanh_")
    log = tmp_path / "train.log"
    log.write_text(f"ForwardProgram is :\n{forward}BackwardProgram is:\n{backward}IR After inplace = {after}")
    assert "1 no-need-buffer name, from program 2" in cli(command, log, "--program", 1, "--program", 3).err
    log.write_text(f"ForwardProgram is :\n{forward}IR After inplace = {after}")
    cli(command, log, "--program", 1, "--program", 2, status=1)


def test_sizes_are_spelt_alike(cli):
    cli("run", MLP, "--random-inputs", "--max-tensor-bytes", "0.5KiB")
    cli("run", MLP, "--random-inputs", "--max-tensor-bytes", "0.5KB", status=2)
    assert "such as 1048576" in cli("run", MLP, "--max-tensor-bytes", "lots", status=2).err


def test_a_fault_in_json_has_file_line_and_column(cli):
    broken = read(MLP).replace("(%5, %3)", "(%5, %99)").encode()
    pair = SAMPLES / "detach.pir", SAMPLES / "detach_after_paddle.pir"
    faults = [
        *json.loads(cli("verify", "-", "--json", stdin=broken, status=1).out)["violations"],
        *json.loads(cli("check", *pair, "--json", status=1).out)["differences"],
        *json.loads(cli("audit", *pair, "--json", status=1).out)["unsafe"],
    ]
    assert len(faults) == 3
    assert all(fault["file"] and fault["line"] and fault["column"] for fault in faults)


def test_stdin_has_one_name(cli):
    assert cli("verify", "-", stdin=MLP.read_bytes()).err == "<stdin>: valid\n"


@pytest.mark.parametrize("damage", [("-> tensor<2x16xf32>", "-> tensor<<2x16xf32>"), (" -> tensor<2x16xf32>", "")])
def test_a_line_that_partial_drops_is_never_silent(cli, damage):
    paste = "IR before lowering = " + read(MLP).replace(*damage, 1)
    reply = cli("opt", "-", "--partial", "-q", stdin=paste.encode())
    assert reply.err == "<stdin>: warning: the output lacks 1 line that could not be read: 7\n"


def test_check_skips_dist2dense_and_says_so(cli):
    reply = cli("opt", SAMPLES / "mlp_parallel.pir", "-p", "mix2dist,dist2dense{mode=paddle}", "--check")
    assert "--check skips dist2dense" in reply.err
    assert "checked 1 change" in reply.err


def test_a_pass_of_ones_own_that_does_nothing_is_not_called_checked(cli, tmp_path):
    (tmp_path / "idle.py").write_text(IDLE_PASS)
    assert "nothing changed" in cli("opt", MLP, "--load", tmp_path / "idle.py", "-p", "idle", "--check").err


def test_mem_takes_passes_of_ones_own(cli, tmp_path):
    (tmp_path / "idle.py").write_text(IDLE_PASS)
    assert "before" in cli("mem", MLP, "--load", tmp_path / "idle.py", "-p", "idle").out


def test_registering_a_pass_without_a_name_is_an_error(cli, tmp_path):
    (tmp_path / "idle.py").write_text(IDLE_PASS.replace("('idle')", ""))
    assert ": error: TypeError: register_pass" in cli("passes", "--load", tmp_path / "idle.py", status=2).err


def test_the_stack_of_a_failing_pass_is_there_for_the_asking(cli, tmp_path):
    (tmp_path / "idle.py").write_text(IDLE_PASS.replace("): pass", "): 1 / 0"))
    message = cli("opt", MLP, "--load", tmp_path / "idle.py", "-p", "idle", status=2).err
    assert "Traceback" in message and "idle.py:3: error: ZeroDivisionError" in message


def test_a_budget_met_at_an_assumed_batch_is_no_success(cli):
    command = ["mem", SAMPLES / "convnet/model.json", "--max-bytes", "1G"]
    assert "for each -1 in 'image'" in cli(*command, status=2).err
    assert not cli(*command, "--batch", 1).err
    image = b'{\n(%x) = data () {name:"x"} -> tensor<-1x-1xf32>\n(%y) = relu (%x)\n}\n'
    assert "cannot tell" in cli("mem", "-", "-q", "--batch", 1, "--max-bytes", "1G", stdin=image, status=2).err


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


def table_on_a_terminal(monkeypatch, columns, rows):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("NO_COLOR", "1")
    stream = Terminal(io.BytesIO(), "utf-8", write_through=True)
    show_table(["title", ">bytes", "why"], rows, stream)
    return stream.buffer.getvalue().decode().splitlines()


@pytest.mark.parametrize("columns", [25, 36, 40, 200])
def test_a_narrow_terminal_folds_words_and_never_numbers(monkeypatch, columns):
    lines = table_on_a_terminal(monkeypatch, columns, [["a title of several words", 123456789, "none"]])
    assert any("123,456,789" in line for line in lines)
    assert max(map(len, lines)) <= columns


def test_a_table_without_rows_is_not_shown(monkeypatch):
    assert table_on_a_terminal(monkeypatch, 80, []) == []
