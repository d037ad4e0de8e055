import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from tests.diff.programs import text_of
from tests.support import CORPUS, SAMPLES

needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")


def drawn(dot_text):
    done = subprocess.run(["dot", "-Tsvg"], input=dot_text.encode(), capture_output=True, check=True)
    assert not done.stderr
    return ElementTree.fromstring(done.stdout)


def test_each_use_is_an_edge_with_its_shape(cli):
    edges = re.findall(r'-> n\d+ \[label=" (%\d+)\\n (\w+)"', cli("graph", SAMPLES / "mlp.pir").out)
    assert len(edges) == 12 and edges[:2] == [("%0", "2x8xf32"), ("%4", "8x16xf32")]


def test_inplace_ops_and_what_they_overwrite_are_red(cli):
    red = [line for line in cli("graph", SAMPLES / "detach_after_paddle.pir").out.splitlines() if "#dc2626" in line]
    assert [re.search(r'label=" ?([%\w]+)', line)[1] for line in red] == ["share_data_", "relu_", "add_", "%2", "%4"]


def test_regions_are_nested_clusters(cli):
    out = cli("graph", SAMPLES / "while_if.pir").out
    clusters = [(len(indent) // 2, title) for indent, title in re.findall(r'( +)subgraph \w+ { label="(\w*)"', out)]
    assert clusters == [(1, ""), (2, "body"), (3, ""), (4, "then"), (4, "else")]


def test_a_picture_file_is_refused_rather_than_filled_with_text(cli, tmp_path):
    assert "dot -Tsvg" in cli("graph", SAMPLES / "mlp.pir", "-o", tmp_path / "a.svg", status=2).err
    assert not list(tmp_path.iterdir())


@needs_dot
@pytest.mark.parametrize(
    "name",
    [
        "programs/2.6/nested_if_while.pir",
        "programs/3.3/nested_if_while_grad.pir",
        "programs/3.3/kwarg_names.pir",
        "programs/3.3/print_strings_ambiguous.pir",
        "programs/3.3/print_strings_assert.pir",
        "pastes/15_single_group_free_values.pir",
    ],
)
def test_graphviz_draws_every_op(cli, name):
    text = cli("graph", CORPUS / name).out
    nodes = [group for group in drawn(text).findall(".//{*}g") if group.get("class") == "node"]
    assert len(nodes) == len(re.findall(r"^ +n\d+ \[", text, re.M)) > 0


@needs_dot
def test_names_stay_text(cli):
    text = text_of("x = data").replace('"x"', '"<b>&amp;\\N\\" URL=x \x1b"')
    picture = drawn(cli("graph", "-", stdin=text.encode()).out)
    assert '<b>&amp;\\N" URL=x \\x1b' in [label.text for label in picture.findall(".//{*}text")]
