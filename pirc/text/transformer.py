"""The callbacks of `grammar/pir.lark`: one for each rule, run as the parser reduces it."""

from __future__ import annotations

from typing import Any, NamedTuple

from lark import Token

from pirc import ir
from pirc.ir import NO_ATTRIBUTES, Attribute, Attributes, DistAttr, Form, Mesh, Opaque, OpDistAttr, Type
from pirc.ir.dist_attrs import SlotDistAttr
from pirc.ir.dtypes import DTYPES_BY_NAME
from pirc.limits import MAX_RANK
from pirc.text.syntax import Argument, BlockLine, Line, Mismatch, OpLine

Children = list[Any]

_WORDS: dict[str, object] = {"true": True, "false": False, **DTYPES_BY_NAME}
_LONGEST_INTEGER = len(str(-(1 << 63)))  # a longer one can only be a float, and may be too large to convert later


class _Head(NamedTuple):
    results: list[str]
    label: Token
    id: int | None


def _flatten(children: Children) -> list[Line]:
    lines: list[Line] = []
    for child in children:
        if isinstance(child, list):
            lines += child
        else:
            lines.append(BlockLine("keyword", (child,)) if isinstance(child, Argument) else child)
    return lines


def _shape(dims: Token | None) -> list[int]:
    if dims and dims.count("x") > MAX_RANK:
        raise Mismatch(dims.start_pos or 0, f"a tensor may have at most {MAX_RANK} axes")
    return [int(size) for size in dims.split("x")[:-1]] if dims else []


def _by_slot(slots: Children, side: str) -> tuple[SlotDistAttr, ...]:
    """List the layouts of the operands or the results. Paddle omits some, such as the first result of `sgd_`."""
    stated = {"".join(filter(str.isdigit, key))[:4]: _slot_layout(entry.value) for key, entry in slots if side in key}
    return tuple(stated.get(str(slot)) for slot in range(max(map(int, stated), default=-1) + 1))


def _is_slot_layout(value: object) -> bool:
    if type(value) is tuple:
        return all(isinstance(item, DistAttr) or item == "<#AttrNull>" for item in value)
    return isinstance(value, DistAttr) or value == "<#AttrNull>"


def _slot_layout(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_slot_layout, value))
    return value if isinstance(value, DistAttr) else None


class Transformer:
    """Turns rules into lines, types and attributes. Lark finds each method by its rule's name."""

    # Blocks

    def program(self, children: Children) -> list[Line]:
        """List all the lines of a program, including its outer braces."""
        return [BlockLine("open"), *children[0], children[1]]

    def line(self, children: Children) -> Line:
        """Unwrap a single line. A bare argument is one of the keyword arguments."""
        return _flatten(children)[0]

    def body(self, children: Children) -> list[Line]:
        """Flatten a block, and the blocks inside it, into one list of lines."""
        return _flatten(children)

    def open(self, children: Children) -> BlockLine:
        """Read a `{` on a line of its own."""
        return BlockLine("open")

    def otherwise(self, children: Children) -> BlockLine:
        """Read the `} else {` between two branches."""
        return BlockLine("else")

    def close(self, children: Children) -> BlockLine:
        """Read a `}`, with the symbolic shapes that may follow it."""
        return BlockLine("close", shape_note=str(children[0] or ""))

    def keywords(self, children: Children) -> BlockLine:
        """Read `^kw:`, with any arguments on the same line."""
        return BlockLine("keywords", tuple(children[0] or ()))

    def block_args(self, children: Children) -> BlockLine:
        """Read the `^%arg_0, %arg_1` that starts a loop's body."""
        return BlockLine("args", tuple(children[0] or ()))

    def argument(self, children: Children) -> Argument:
        """Read a value's name, with the attributes that may follow it."""
        return Argument(str(children[0]), children[1])

    types: Any = staticmethod(list)
    arguments = operands = types

    # Ops

    def head(self, children: Children) -> _Head:
        """Read `(%0) = "pd_op.relu" [id:7]`, with which every op starts."""
        results, label, number = children
        return _Head(results or [], label, None if number is None else int(number))

    def results(self, children: Children) -> list[str]:
        """Turn the tokens of the result names into plain strings."""
        return [str(name) for name in children]

    def null_value(self, children: Children) -> None:
        """Read `<<NULL VALUE>>` as an absent operand."""
        return

    def plain_op(self, children: Children) -> OpLine:
        """Read an op that has its whole signature."""
        head, operands, attrs, operand_types, result_types, note = children
        op = self._op(head, Form(str(head.label)), operands, attrs)
        return op._replace(
            operand_types=operand_types or [], result_types=result_types or [], shape_note=str(note or "")
        )

    def short_op(self, children: Children) -> OpLine:
        """Read an op that leaves its types to inference."""
        head, operands, attrs, result_types = children
        return self._op(head, Form(str(head.label)), operands, attrs)._replace(result_types=result_types)

    def header(self, children: Children) -> OpLine:
        """Read an op whose line opens its first region, as that of an `if` does."""
        head, operands, attrs, result_types, _ = children
        # The builds that print `pd_op.if` bare also print no space before its brace.
        form = Form(str(head.label), "header", shows_attrs=attrs is not None, tight=head.label == "pd_op.if")
        return self._op(head, form, operands, attrs)._replace(result_types=result_types or [])

    def loop_header(self, children: Children) -> OpLine:
        """Read the first line of a `while`. Its condition becomes the first operand."""
        head, opening, condition, inputs, _ = children
        form = Form(str(head.label), "loop", shows_attrs=False, tight=opening.start_pos == head.label.end_pos)
        return self._op(head, form, [condition, *(inputs or ())], None)

    def _op(self, head: _Head, form: Form, operands: Children | None, attrs: Attributes | None) -> OpLine:
        return OpLine(
            head.label.line or 1, head.results, form, head.id, operands or [], attrs or NO_ATTRIBUTES, None, None
        )

    # Types

    def tensor(self, children: Children) -> Type:
        """Intern the type of a dense tensor or of selected rows."""
        kind, dims, element = children
        make = ir.selected_rows_type if "selectedrows" in kind else ir.tensor_type
        return make(_shape(dims), str(element), kind[:-1])

    def dist_tensor(self, children: Children) -> Type:
        """Intern the type of a distributed tensor, which includes its layout."""
        dims, element, layout = children
        return ir.dist_tensor_type(_shape(dims), str(element), layout)

    def vector(self, children: Children) -> Type:
        """Intern a `vec[…]` type."""
        return ir.vector_type(children[0] or ())

    def opaque_type(self, children: Children) -> Type:
        """Intern any other type by its text."""
        return ir.opaque_type("".join(children))

    # Attributes

    def attributes(self, children: Children) -> Attributes:
        """Build a map whose entries keep their printed order."""
        attrs = Attributes(dict(children))
        if len(attrs) < len(children):  # a repeated key has its last value, and prints as it was read
            attrs.text = "{" + ",".join([f"{key}:{entry.text}" for key, entry in children]) + "}"
        return attrs

    def entry(self, children: Children) -> tuple[str, Attribute]:
        """Pair a key, without its colon, with its attribute."""
        return children[0][:-1], children[1]

    def tagged(self, children: Children) -> Attribute:
        """Read a value such as `(Float)1`. The tag tells a whole float from an integer."""
        tag, (value, text, _) = children
        is_float = tag in ("(Float)", "(Double)") and type(value) is int
        return Attribute(float(text) if is_float else value, tag + text)

    def string(self, children: Children) -> Attribute:
        """Remove the quotes, and undo Paddle's only escape, which is that of a quote."""
        return Attribute(children[0][1:-1].replace('\\"', '"'), str(children[0]))

    def number(self, children: Children) -> Attribute:
        """Read an integer or a float. `-0` is a float, so that it keeps its sign."""
        text = str(children[0])
        is_integer = text.lstrip("-").isdigit() and text != "-0" and len(text) <= _LONGEST_INTEGER
        return Attribute(int(text) if is_integer else float(text), text)

    def complex(self, children: Children) -> Attribute:
        """Read `real:1 imag:2`. A malformed number is kept as text."""
        text = str(children[0])
        try:
            return Attribute(complex(*(float(part[5:]) for part in text.split())), text)
        except ValueError:
            return Attribute(Opaque(text), text)

    def place(self, children: Children) -> Attribute:
        """Read a device, such as `Place(gpu:0)`."""
        kind, _, device = children[0][len("Place(") : -1].partition(":")
        return Attribute(ir.Place(kind, int(device) if device else None), str(children[0]))

    def kernel_key(self, children: Children) -> Attribute:
        """Read `<backend:CPU|layout:NCHW|dtype:float32>`."""
        fields = [field.partition(":")[2] for field in children[0][1:-1].split("|")]
        return Attribute(ir.KernelKey(*fields), str(children[0]))

    def array(self, children: Children) -> Attribute:
        """Read a list as a tuple, and keep the spelling of its items."""
        opening, *items = children
        return Attribute(tuple([item.value for item in items]), f"{opening}{','.join([item.text for item in items])}]")

    def opaque(self, children: Children) -> Attribute:
        """Read a boolean or a dtype, and keep anything else as text."""
        text = "".join(children)
        return Attribute(_WORDS[text] if text in _WORDS else Opaque(text), text)

    group = subscript = parameters = inner_group = staticmethod("".join)

    # Distributed layouts

    def ints(self, children: Children) -> tuple[int, ...]:
        """Read a list of integers inside a layout."""
        return tuple(map(int, children))

    def partial(self, children: Children) -> tuple[int, str]:
        """Read `partial(0,SUM)` as a mesh axis and its pending reduction."""
        return int(children[0]), str(children[1])

    def placements(self, children: Children) -> tuple[ir.Placement, ...]:
        """Read what each mesh axis does, such as `Shard(dim=0)`."""
        return tuple(ir.Placement(*text[:-1].split("(")) for text in children)

    def layout(self, children: Children) -> DistAttr:
        """Build the layout of one distributed tensor."""
        shape, process_ids, dims_mapping, *partial, placements = children
        return DistAttr(Mesh(shape, process_ids), dims_mapping, tuple(partial), placements)

    def layout_attribute(self, children: Children) -> Attribute:
        """Wrap a layout that appears as an attribute's value."""
        return Attribute(children[0], str(children[0]))

    def slot(self, children: Children) -> tuple[str, Attribute]:
        """Pair a key such as `,operand(0):{` with its layout."""
        return str(children[0]), children[1]

    def op_layouts(self, children: Children) -> Attribute:
        """Read an `op_dist_attr`. It is kept as text if a slot holds anything but layouts."""
        shape, process_ids, *slots, chunk = children
        mesh, chunk_id = Mesh(shape, process_ids), None if chunk is None else int(chunk)
        text = str(OpDistAttr(mesh, (), (), None))[:-1] + "".join(f"{key}{entry.text}}}" for key, entry in slots)
        text += "}" if chunk is None else f",chunk_id:{chunk}}}"
        if not all(_is_slot_layout(entry.value) for _, entry in slots):
            return Attribute(Opaque(text), text)
        operands, results = (_by_slot(slots, side) for side in ("operand", "result"))
        return Attribute(OpDistAttr(mesh, operands, results, chunk_id), text)
