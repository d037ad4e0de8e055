import json
from xml.dom import minidom

import pytest

from pirc.cli.reports import mem_plot
from tests.memory.programs import Writer, chain
from tests.support import CORPUS, SAMPLES

LENET = SAMPLES / "lenet_train.pir"


def test_json_gives_each_buffer_its_life_and_place(cli, tmp_path):
    report = json.loads(cli("mem", chain(3).save(tmp_path), "--json", "--strategy", "clusters").out)
    assert (report["peak_bytes"], report["arena_bytes"], report["no_reuse_bytes"]) == (128, 128, 192)
    assert report["buffers"][1] == {"values": ["%2"], "size": 64, "start": 2, "end": 3, "offset": 64}
    assert report["clusters"] == [{"size": 64, "values": ["%1", "%3"]}, {"size": 64, "values": ["%2"]}]


def test_report_names_the_op_at_the_peak_and_why_each_buffer_is_alive(cli, tmp_path):
    w = Writer()
    skip = w.op("sin", w.data(), attrs='struct_name:"/Net/Stem/"')
    w.fetch(w.op("add", w.op("cos", skip), skip))
    out = cli("mem", w.save(tmp_path), "--top", 2).out
    assert "The peak is at add, line 5, with 3 buffers alive." in out
    assert "%1      64 B  sin, line 3  add, line 5  /Net/Stem/" in out
    assert "1 more  64 B" in out
    assert "192 B ┤        ████\n" in out


def test_passes_are_shown_before_and_after(cli, tmp_path):
    path = chain(3).save(tmp_path)
    assert "peak (the bound)   128 B   64 B  -50.0%" in cli("mem", path, "-p", "inplace").out
    report = json.loads(cli("mem", path, "-p", "inplace", "--json").out)
    assert (report["before"]["peak_bytes"], report["peak_bytes"]) == (128, 64)


def test_report_says_what_it_assumed_and_what_it_left_out(cli, tmp_path):
    assert "'x' is 8x4" in cli("mem", chain(2, "tensor<-1x4xf32>").save(tmp_path), "--batch", 8).out
    assert "--batch does nothing" in cli("mem", LENET, "--batch", 8).err
    looping = CORPUS / "run/while_backward/program.pir"
    assert "(117 B an iteration): kept by cf.tuple_push at line 19" in cli("mem", looping).out
    assert len(json.loads(cli("mem", looping, "--json").out)["unplanned"]) == 7


@pytest.mark.parametrize(
    ("limit", "status"), [("2048", 0), ("2047", 1), ("2KiB", 0), ("2k", 0), ("2kB", 1), ("2.048 KB", 0), ("1.9KiB", 1)]
)
def test_arena_over_the_budget_is_a_finding(cli, tmp_path, limit, status):
    reply = cli("mem", chain(2, "tensor<256xf32>").save(tmp_path), "--max-bytes", limit, status=status)
    assert ("over --max-bytes" in reply.err) == bool(status)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--max-bytes", "-1"], "expected a size"),
        (["--max-bytes", "2 bananas"], "expected a size"),
        (["--align", "48"], "must be a power of two"),
        (["--align", 1 << 31], "must be a power of two"),
        (["--batch", "0"], "--batch"),
        (["--shape", "x=-2x4"], "expected a name and a shape"),
        (["--shape", "xx=2x4"], "did you mean 'x'?"),
        (["--shape", "x=2"], "cannot have the shape 2"),
        (["--plot", "-", "--json"], "cannot both use stdout"),
        (["-p", "memory-optimize{batch=-1}"], "batch size cannot be -1"),
    ],
)
def test_bad_option_is_refused(cli, tmp_path, options, complaint):
    assert complaint in cli("mem", chain(2, "tensor<-1x4xf32>").save(tmp_path), *options, status=2).err


@pytest.mark.parametrize("writer", [Writer(), chain(0), chain(2, "tensor<0xf32>")])
def test_program_that_needs_no_memory(cli, tmp_path, writer):
    path = writer.save(tmp_path)
    cli("mem", path, "-p", "schedule,memory-optimize", "--plot", tmp_path / "p.svg", "--max-bytes", 0)
    assert json.loads(cli("mem", path, "--json").out)["arena_bytes"] == 0
    assert minidom.parse(str(tmp_path / "p.svg")).documentElement.tagName == "svg"


def test_plot_has_a_tooltip_for_each_buffer_up_to_its_limit(cli, monkeypatch):
    count = len(json.loads(cli("mem", LENET, "--json").out)["buffers"])
    svg = cli("mem", LENET, "--plot", "-").out
    assert len(minidom.parseString(svg).getElementsByTagName("title")) == count
    assert "peak: " in svg
    monkeypatch.setattr(mem_plot, "MAX_TOOLTIPS", 10)
    drawing = minidom.parseString(cli("mem", LENET, "--plot", "-").out)
    assert len(drawing.getElementsByTagName("title")) == 10
    assert drawing.getElementsByTagName("path")[0].getAttribute("d").count("M") == count - 10


def test_text_from_the_program_stays_text(cli, tmp_path):
    w = Writer()
    w.fetch(w.op("sin", w.data(), attrs='struct_name:"</title><script>&\x1b[31m"'))
    assert "\x1b" not in cli("mem", w.save(tmp_path), "--plot", tmp_path / "p.svg").out
    (title,) = minidom.parse(str(tmp_path / "p.svg")).getElementsByTagName("title")
    assert "</title><script>&\\x1b[31m" in title.firstChild.data
