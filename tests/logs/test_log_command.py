import json
import re

from tests.support import CORPUS, SAMPLES, read

MLP = read(SAMPLES / "mlp.pir")
FUSION = read(CORPUS / "pastes/10_pass_banners_onednn.pir")


def programs(cli, text, *options):
    return json.loads(cli("log", "-", "--json", *options, stdin=text.encode()).out)["programs"]


def found(cli, text, op_id):
    report = json.loads(cli("log", "-", "--json", "--find", op_id, stdin=text.encode()).out)
    return [(seen["program"], seen["event"], seen["has_id"]) for seen in report["found"]]


def test_each_pass_is_compared_with_the_dump_that_it_was_given(cli):
    entries = programs(cli, read(SAMPLES / "detach.log") * 2)
    assert [entry["made_from"] for entry in entries] == [*[None] * 4, 4, 5, 6, *[None] * 4, 11, 12, 13]
    assert [entries[5][kind] for kind in ("added", "removed", "changed")] == [
        {},
        {},
        {"pd_op.relu_": 1, "pd_op.add_": 1},
    ]


def test_the_table_says_which_ops_a_pass_touched(cli):
    row = cli("log", SAMPLES / "detach.log").out.splitlines()[6]
    assert row.split() == ["6", "IR", "After", "inplace", "55-63", "7", "5", "0", "0", "2", "~relu_", "~add_"]


def test_a_fusion_adds_and_removes(cli):
    after = programs(cli, FUSION)[1]
    assert "onednn_op.fused_matmul" in {**after["added"], **after["changed"]}
    assert sum(after["removed"].values()) - sum(after["added"].values()) == 1


def test_dumps_before_and_after_a_pass_pair_up_across_another_program(cli):
    other = read(SAMPLES / "while_if.pir")
    text = "".join(
        f"{half} {when} PASS\n{body}" for when in ("before", "after") for half, body in (("f", MLP), ("b", other))
    )
    assert [entry["made_from"] for entry in programs(cli, text)] == [None, None, 1, 2]
    assert [entry["made_from"] for entry in programs(cli, MLP + other + other)] == [None, None, 2]


def test_find_follows_an_op_back_to_where_it_had_another_id(cli):
    log = read(SAMPLES / "gather_error.log")
    op_id = re.search(r"Ir OP id: (\d+)", log)[1]
    assert found(cli, log, op_id) == [(1, "first seen", False), (2, "changed", True)]
    assert cli("log", SAMPLES / "gather_error.log", "--find", op_id).out.count('gather" [id:19]') == 1


def test_find_follows_an_op_until_it_is_removed(cli):
    dead = '    (%99) = "pd_op.full" [id:7] () {value:1} : () -> tensor<f32>\n}\n'
    text = MLP + MLP.removesuffix("}\n") + dead + MLP.removesuffix("}\n") + dead.replace(" [id:7]", "") + MLP
    assert found(cli, text, 7) == [(2, "added", True), (3, "unchanged", False), (4, "removed", False)]


def test_an_id_that_no_op_has_is_a_finding(cli):
    assert "has the id 4242" in cli("log", SAMPLES / "detach.log", "--find", 4242, status=1).err


def test_a_title_cannot_act_on_the_terminal(cli):
    assert "\x07" not in cli("log", "-", stdin=f"ring\x07[bold] = {MLP}".encode()).out
