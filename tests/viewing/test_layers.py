import graphlib
import itertools
import json
import re
import shutil
import subprocess

import pytest

from pirc.ops.layers import assign_layers
from tests.support import SAMPLES, braced, data, fetch, parameter, program_of

NET = f"""
{parameter("w2", "8x2xf32")}
{parameter("w1", "4x8xf32")}
{data("x", "3x4xf32")}
(%a) = matmul (%x, %w1) {{struct_name:"/Net/Block/Linear/"}}
(%b) = relu (%a) {{struct_name:"/Net/"}}
(%c) = matmul (%b, %w2) {{struct_name:"/Net/Block_1/Linear/"}}
(%d) = tanh (%c) {{struct_name:"/Net/"}}
(%db, %dw) = matmul_grad (%b, %w2, %d)
{fetch("dw")}
"""


def test_parameters_and_gradients_belong_to_the_layer_that_they_serve():
    layers = {op.result.name: layer for op, layer in assign_layers(program_of(NET)).items()}
    assert (layers["%w1"], layers["%w2"]) == ("/Net/Block/Linear/", "/Net/Block_1/Linear/")
    assert layers["%db"] == "/(gradients)/Net/Block_1/Linear/" and "%x" not in layers


def test_stats_add_up_each_layer_with_its_inner_layers(cli):
    report = json.loads(cli("stats", "-", "--layers", "--depth", 2, "--json", stdin=braced(NET).encode()).out)
    assert [tuple(row.values()) for row in report["layers"]] == [
        ("Net", 6, 192, 288),
        ("Net/Block", 2, 128, 192),
        ("Net/Block_1", 2, 64, 96),
        ("(gradients)", 1, 0, 192),
        ("(gradients)/Net", 1, 0, 192),
        ("(no layer)", 2, 0, 0),
    ]


@pytest.mark.parametrize("command", ["stats", "graph"])
def test_a_program_without_layers_says_where_they_come_from(cli, command):
    assert "struct_name" in cli(command, SAMPLES / "two_activations.pir", "--layers", status=2).err


def test_the_compact_view_has_a_heading_where_the_layer_changes(cli):
    lines = cli("opt", "-", "--emit", "compact", stdin=braced(NET).encode()).out.splitlines()
    assert lines[3:7] == ["// Net/Block/Linear", "%a = matmul(%x, %w1)", "// Net", "%b = relu(%a)"]
    assert lines[-3] == "// (gradients)/Net/Block_1/Linear"


def test_a_folded_graph_has_a_box_for_each_layer_and_no_cycle(cli):
    text = cli("graph", "-", "--layers", "--depth", 2, stdin=braced(NET).encode()).out
    titles = dict(re.findall(r'\n +(n\d+) \[label="([^\\"]*)', text))
    edges = re.findall(r"(n\d+) -> (n\d+)", text)
    chain = ["data", "Net/Block", "Net", "Net/Block_1", "Net", "∂ Net/Block_1", "fetch"]
    assert sorted(titles.values()) == sorted(chain)
    assert {(titles[a], titles[b]) for a, b in edges} >= set(itertools.pairwise(chain))
    order = graphlib.TopologicalSorter({node: [a for a, b in edges if b == node] for node in titles})
    assert len(list(order.static_order())) == len(chain)


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_a_large_graph_cuts_its_long_edges_and_loses_none(cli):
    lines = [data("v0", "2xf32"), *(f"(%v{n + 1}) = tanh (%v{n})" for n in range(60)), "(%g60) = exp (%v60)"]
    lines += [f"(%g{n - 1}) = tanh_grad (%v{n}, %g{n})" for n in range(60, 0, -1)]
    text = cli("graph", "-", stdin=braced("\n".join(lines)).encode()).out
    assert text.count(" -> n") == 181 and '[label="%v1", shape=cds' in text and '[label="%v60", shape=cds' not in text
    subprocess.run(["dot", "-Tplain"], input=text.encode(), check=True, stdout=subprocess.DEVNULL)


def test_a_onednn_op_has_the_flops_of_the_op_that_it_stands_for(cli):
    x, weight, out = "tensor<1x3x8x8xf32>", "tensor<4x3x1x1xf32>", "tensor<1x4x8x8xf32>"
    for name in ("pd_op.conv2d", "onednn_op.fused_conv2d"):
        ops = [
            f'(%0) = data () {{name:"x"}} -> {x}',
            f'(%1) = data () {{name:"w"}} -> {weight}',
            f'(%2) = "{name}" (%0, %1) {{struct_name:"/Conv/"}} : ({x}, {weight}) -> {out}',
        ]
        reply = cli("stats", "-", "--layers", "--json", stdin="\n".join(["{", *ops, "}"]).encode())
        assert json.loads(reply.out)["layers"][0]["flops"] == 2 * 3 * 4 * 64
