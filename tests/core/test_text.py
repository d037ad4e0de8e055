import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pirc
from pirc.errors import PirError, Source
from pirc.ir import DType, KernelKey, Place, Placement
from pirc.text import memo
from pirc.text.numbering import renumber
from pirc.text.parser import parse_program, parse_with_grammar_alone
from tests.support import SAMPLES, case_id, cases, read
from tools.fuzz.targets import graph_of

EXACT = cases("programs/*/*.pir") + cases("pastes/0*.pir")


def one_op(attributes="", type="tensor<2xf32>"):
    return f'{{\n    (%0) = "my.op" () {{{attributes}}} : () -> {type}\n}}\n'


@pytest.mark.parametrize("path", EXACT, ids=case_id)
def test_prints_back_byte_for_byte_with_and_without_the_text_that_was_read(path):
    program = pirc.load(path)
    assert pirc.print_program(program) == read(path)
    assert pirc.print_program(program.clone()) == read(path)


@pytest.mark.parametrize("path", EXACT + cases("passes/*/*/before.pir"), ids=case_id)
def test_fast_path_gives_the_graph_of_the_plain_grammar(path):
    source = Source(path.name, read(path))
    assert graph_of(parse_program(source)) == graph_of(parse_with_grammar_alone(source))


@settings(max_examples=500)
@given(st.data())
def test_fast_path_and_plain_grammar_agree_on_damaged_text(data):
    text = read(SAMPLES / data.draw(st.sampled_from(["mlp.pir", "detach.pir", "while_if.pir"])))
    at = data.draw(st.integers(2, len(text) - 3))
    source = Source(
        "x",
        text[:at] + data.draw(st.text('"\\,:[]{}<>()% x1-', max_size=2)) + text[at + data.draw(st.integers(0, 2)) :],
    )

    def outcome(parse):
        try:
            return graph_of(parse(source))
        except PirError:
            return None

    assert outcome(parse_program) == outcome(parse_with_grammar_alone)


@pytest.mark.parametrize("path", [path for path in EXACT if "print_strings" not in path.name], ids=case_id)
def test_renumbering_restores_paddles_numbers(path):
    shifted = re.sub(r"%(arg_?|stack_|inlet_|outlet_)?(\d+)", lambda m: f"%{m[1] or ''}{int(m[2]) * 3 + 7}", read(path))
    program = pirc.parse(shifted)
    renumber(program)
    assert pirc.print_program(program) == read(path)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-1", -1),
        ("(Int32)7", 7),
        ("(Float)2", 2.0),
        ("1e-05", 1e-05),
        ("-0", -0.0),
        ("-inf", float("-inf")),
        ("true", True),
        ("float32", DType.FLOAT32),
        ("(pd_op.IntArray)[2,3]", (2, 3)),
        ('[[],["S0",56]]', ((), ("S0", 56))),
        ("real:1e-07 imag:-3", complex(1e-07, -3)),
        ("Place(gpu:1)", Place("gpu", 1)),
        ("<backend:CPU|layout:Undefined(AnyLayout)|dtype:int64>", KernelKey("CPU", "Undefined(AnyLayout)", "int64")),
        (r'"say \"hi\", C:\new"', r'say "hi", C:\new'),
        ('"ends in\\"', "ends in\\"),
        ('"a} : (b) -> c"', "a} : (b) -> c"),
    ],
)
def test_attributes_are_typed(text, value):
    attrs = pirc.parse(one_op(f"a:{text},z:1")).block.first.attrs
    assert (repr(attrs["a"]), attrs["z"]) == (repr(value), 1)


def test_types_are_typed_and_alike_in_every_dialect():
    for kind in ("tensor", "pd_op.tensor", "builtin.tensor", "gpu_tensor"):
        type = pirc.parse(one_op(type=f"{kind}<-1x8xbf16>")).block.first.result.type
        assert (isinstance(type, pirc.TensorType), type.shape, type.dtype) == (True, (-1, 8), DType.BFLOAT16)
    layout = "mesh_shape:[2],process_ids:[0,1],dims_mappings:[0,-1], placements:[Shard(dim=0)]"
    type = pirc.parse(one_op(type=f"pd_dist.tensor<5x4xf32, {layout}>")).block.first.result.type
    assert (type.local_shape, type.layout.placements) == ((3, 4), (Placement("Shard", "dim=0"),))


@pytest.mark.parametrize(
    "text",
    [
        one_op('a:#my.attr<1, [2, "x)"]>,b:{k:(1,2)},c:(shape_data)[S0,72]_[nullopt],d:<#AttrNull>'),
        one_op(type="vec[my.type<a, b<c>, [1]>,vec[vec[],my.token],tensor<2xf4e2m1>]"),
        '{\n    (%0) = "my.scope" () {} : () -> i8\n    {\n        () = "my.end" () {} : () -> \n    }\n\n}\n',
    ],
)
def test_what_was_never_seen_is_kept(text):
    assert pirc.print_program(pirc.parse(text).clone()) == text


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        (one_op(type="tensor<<2xf32>"), "2:41", "expected sizes such as 2x3x or an element type"),
        (one_op("a:[1,2"), "2:30", "expected ',' or ']'"),
        (one_op('a:"open'), "2:26", "not closed"),
        (one_op("a:" + "[" * 200_000 + "]" * 200_000), "2:125", "nested more than 100 deep"),
        (one_op(type="vec[" * 5000 + "]" * 5000), "2:437", "nested more than 100 deep"),
        (one_op(type="f32, f32"), "2:5", "1 result and 2 result types"),
        (one_op(type=f"tensor<{'9' * 5000}xf32>"), "2:41", "expected"),
        ("{\n" + '() = "pd_op.if" (%0) {} ->  {\n' * 101 + "}\n" * 102, "102:1", "regions are nested more than 100"),
        (one_op().removesuffix("}\n"), "2:47", "cut off"),
    ],
    ids=lambda parameter: parameter[:30],
)
def test_bad_text_is_refused_at_its_place(text, place, words):
    with pytest.raises(PirError) as caught:
        parse_program(Source("x.pir", text))
    assert (str(caught.value.location), words in caught.value.message) == (f"x.pir:{place}", True), caught.value


def test_a_map_is_checked_even_when_one_like_it_was_valid():
    good = '    (%0) = "my.op" () {a:[1],b:"x"} : () -> f32\n'
    with pytest.raises(PirError, match="x:3"):
        parse_program(Source("x", "{\n" + good + good.replace("%0", "%1").replace('"x"', '"x"y') + "}\n"))


_NUMBERS = st.from_regex(r"-?[0-9]{1,25}(\.[0-9]{0,3})?(e[-+]?[0-9]{1,3})?|true|false|NaN|null", fullmatch=True)


@given(
    _NUMBERS
    | st.lists(_NUMBERS, max_size=3).map(lambda items: f"[{','.join(items)}]")
    | st.sampled_from(list(memo._WORDS))
)
def test_guessed_attribute_is_what_the_grammar_makes_of_it(text):
    assert repr(memo._entry(f"key:{text}")[1]) == repr(memo.parse_rule(f"{{key:{text}}}", "attributes").entries["key"])


def test_a_long_line_with_many_braces_is_read_or_refused():
    """A reader that tried each brace as the end of the attributes would take minutes over these."""
    text, unclosed = "} -> " * 30_000, "} : (" * 30_000
    program = parse_program(Source("p.pir", f'{{\n() = "my.op" () {{text:"{text}"}}\n}}\n'))
    assert program.block.first.attrs["text"] == text
    with pytest.raises(PirError, match=r"^p\.pir:2:"):
        parse_program(Source("p.pir", f'{{\n() = "my.op" () {{text:"{unclosed}"}}'))


@pytest.mark.parametrize(
    ("first", "second", "is_alike"),
    [
        ('{a:1,struct_name:"/A/",z:2}', '{a:1,struct_name:"/B/",z:2}', True),
        ('{a:1,struct_name:"/A/",z:2}', '{a:1,struct_name:"/A/",z:3}', False),
        ('{a:"x,struct_name:",b:1,c:"y"}', '{a:"x,struct_name:",b:2,c:"y"}', False),
    ],
)
def test_gist_of_a_map_leaves_out_the_layers_name_alone(first, second, is_alike):
    one, other = pirc.parse(f'{{\n() = "my.op" () {first} : () -> \n() = "my.op" () {second} : () -> \n}}\n').walk()
    assert (one.attrs.cache_key() == other.attrs.cache_key()) == is_alike
