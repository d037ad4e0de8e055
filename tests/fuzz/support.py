"""Short spellings of small programs."""

import re

T = "tensor<2xf32>"


def program(*ops):
    """Each op is `results = name(operands) {attributes} -> types`. Operand types are filled in."""
    types, lines = {}, []
    for op in ops:
        if not (match := re.fullmatch(r"(?:(.*?) = )?([\w.]+)\((.*?)\)(?: (\{.*\}))?(?: -> (.*))?", op)):
            lines.append(op)
            continue
        results, name, operands, attrs, result_types = match.groups("")
        result_types = result_types or ", ".join([T] * results.count("%"))
        types.update(zip(results.split(", "), result_types.split(", "), strict=False))
        operand_types = [
            types.get(each, T if each != "_" else "<<NULL TYPE>>") for each in operands.split(", ") if each
        ]
        head = f'({results}) = "{name if "." in name else "pd_op." + name}" ({operands.replace("_", "<<NULL VALUE>>")})'
        lines.append(f"{head} {attrs or '{}'} : ({', '.join(operand_types)}) -> {result_types}")
    return "{\n" + "".join(f"    {line}\n" for line in lines) + "}\n"


def data(type=T, name="x", result="%0"):
    return f'{result} = data() {{name:"{name}"}} -> {type}'


def fetch(value, type=T, name="y"):
    return f'%99 = fetch({value}) {{name:"{name}"}} -> {type}'
