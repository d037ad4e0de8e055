import lzma
import os

import pytest

from tests.diff.programs import text_of
from tests.page.browser import CHROMIUM, Browser, every
from tests.support import CORPUS, ROOT, SAMPLES, read

# CI must have a browser, so there these tests fail without one.
pytestmark = pytest.mark.skipif(not (CHROMIUM or os.environ.get("CI")), reason="needs Chromium")
CURRENT_PASS, CURRENT_ROW = '.pass[aria-current="true"] .name', ".row.current .line"
PREDICTOR_LOG = ROOT / "tests/logs/data/predictor_encoder.log.xz"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def show(cli, browser, tmp_path):
    def show(*command, **options):
        cli(*command, "--html", tmp_path / "page.html", **options)
        browser.open((tmp_path / "page.html").as_uri())
        return browser

    return show


@pytest.fixture
def long_diff(show, tmp_path):
    chain = ["v0 = data", *(f"v{n + 1} = {'sin' if n == 700 else 'relu'} v{n} {{n:{n}}}" for n in range(1000))]
    (tmp_path / "a.pir").write_text(text_of(*chain))
    (tmp_path / "b.pir").write_text(text_of(*chain).replace("{n:100}", "{n:-1}").replace("{n:900}", "{n:-2}"))
    return show("diff", tmp_path / "a.pir", tmp_path / "b.pir", status=1)


def test_unchanged_lines_are_folded_and_open_on_a_click(long_diff):
    assert long_diff.texts(".fold") == [f"⋯ {count} unchanged lines" for count in (99, 793, 97)]
    assert long_diff.texts(".note") == ["n: 100 → -1", "n: 900 → -2"]
    assert long_diff.texts(".differs") == ["100", "-1", "900", "-2"]
    long_diff.click(".fold", "793")
    assert 50 < len(long_diff.texts(".row")) < 400  # only those near the window are drawn
    assert "%105 = relu(%104, n=104)" in "".join(long_diff.texts(".line"))


def test_keys_search_and_the_address_keep_the_place(long_diff):
    long_diff.press("n", "n")
    assert "n=-2" in long_diff.texts(CURRENT_ROW)[1]
    long_diff.press("p")
    assert "n=-1" in long_diff.texts(CURRENT_ROW)[1]
    long_diff.press("f", "/", *"SIN")
    assert long_diff.texts("#found") == ["1 of 1 line"]
    long_diff.open(long_diff.evaluate("location.href"))
    assert long_diff.texts(CURRENT_ROW)[0].strip().startswith('(%701) = "pd_op.sin" (%700)')
    assert 0 < long_diff.evaluate("document.querySelector('.row.current').getBoundingClientRect().top") < 800


def test_light_and_dark(long_diff):
    colour = "getComputedStyle(document.body).backgroundColor"
    light = long_diff.evaluate(colour)
    long_diff.press("t")
    assert (light, long_diff.evaluate(colour)) == ("rgb(255, 255, 255)", "rgb(15, 19, 26)")


def test_a_log_lists_its_passes_and_shows_each_dump_as_it_was_printed(show, cli):
    page = show("log", PREDICTOR_LOG)
    assert page.texts(".pass .name")[1:3] == ["scale_matmul_fuse_pass", "reshape_transpose_matmul_fuse_pass"]
    assert page.texts(".which")[0] == "-full -scale ~fused_matmul"
    page.press("j", "f", "a")
    for side, number in enumerate((3, 4)):
        cells = every(f'[data-side="{side}"]')
        shown = page.evaluate(
            f"{cells}.map(line => [...line.querySelectorAll('span')].map(e => e.textContent).join(''))"
        )
        assert sorted(shown) == sorted(cli("opt", PREDICTOR_LOG, "--program", number).out.splitlines())
    first_line = int(page.texts(".number-cell")[2])
    assert lzma.decompress(PREDICTOR_LOG.read_bytes()).decode().splitlines()[first_line - 1].startswith("    (%0) =")


def test_a_value_is_marked_and_followed_through_renumbering_and_fusion(show):
    page = show("log", PREDICTOR_LOG)
    page.click('[data-side="0"] .value', "%34")
    assert (page.texts(".definition"), page.texts(".use")) == (["%34", "%32"], ["%34", "%32"])
    assert page.texts("#passes .trail")[:3] == ["%34", "%32 changed", "%21 changed"]
    page.click(".pass", "reshape_transpose_matmul")
    assert page.texts(".definition") == ["%32", "%21"]
    assert "%21 = onednn_op.fused_matmul" in page.texts(CURRENT_ROW)[1]
    page.evaluate("new Promise(done => (addEventListener('hashchange', done), history.back())).then(() => 0)")
    assert page.texts(CURRENT_PASS) == ["scale_matmul_fuse_pass"]


def test_a_value_whose_op_is_dropped_leads_to_its_replacement(show):
    page = show("opt", ROOT / "tests/golden/drop-neutral/drops_product_with_one.pir", "-p", "drop-neutral")
    page.click('[data-side="0"] .value', "%p")
    assert page.texts("#passes .trail") == ["%p", "%x replaced"]


def test_remarks_stand_on_their_lines(show):
    page = show("opt", SAMPLES / "mlp.pir", "-p", "inplace")
    lines = page.texts(".line:has(.note.applied)")
    assert any("= relu(" in line and "pd_op.relu_ reuses the buffer" in line for line in lines)
    page = show("opt", ROOT / "tests/golden/inplace/reuses_dead_temporary.pir", "-p", "inplace")
    assert page.texts(".line:has(.note.missed)") == ["  %2 = exp(%0)missed: %0 is the input 'x'"]


def test_the_findings_of_audit_stand_on_their_lines(show):
    for command, status in ((["log"], 0), (["diff", "--program", 5, "--program", 6], 1)):
        page = show(*command, SAMPLES / "detach.log", status=status)
        (line,) = page.texts(".line:has(.note.unsafe)")
        assert "= relu_(" in line and page.texts(".alarm") == ["⚠ 1"]


def test_the_tree_of_layers_leads_to_the_code(show):
    page = show("opt", SAMPLES / "mlp.pir")
    assert page.texts('.layer[title="Sequential/Linear_1"] > span') == ["4", "272 B", "256"]
    page.click("#layers .layer", "Linear_1")
    assert page.texts(CURRENT_ROW) == ["  %11 = matmul(%9, %2)"] and len(page.texts(".in-layer")) == 4


def test_regions_stay_aligned(show, tmp_path):
    source = CORPUS / "programs/3.3/nested_if_while_grad.pir"
    (tmp_path / "b.pir").write_text(read(source).replace('"pd_op.scale"', '"pd_op.scale_"', 1))
    page = show("diff", source, tmp_path / "b.pir", status=1)
    page.press("a")
    assert not page.texts(".added, .removed") and len(page.texts(".line.changed")) == 2


def test_text_from_a_program_stays_text(show, tmp_path):
    hostile = "</script><img src=x onerror=alert(1)><!-- $script &amp; \u202e"
    source = tmp_path / "<b>$title&amp;.pir"
    source.write_text(
        read(SAMPLES / "mlp.pir").replace('name:"x"', f'name:"{hostile}"').replace("ReLU", "<i>x"), "utf-8"
    )
    page = show("opt", source)
    page.press("f")
    assert f'"{hostile}"'.replace("\u202e", "\\u202e") in page.texts(".string")
    assert not page.texts("img, i") and source.name in page.texts("h1")[0]
    assert len(page.heard("Network.requestWillBeSent")) == 1
