"""Random edits to a program. Each returns the ops that it may make differ, or None if it found nothing to do."""

from pirc.ir import Attributes, TensorType
from pirc.ops.builder import Builder
from pirc.ops.table import OpTable
from pirc.text.numbering import renumber

TABLE = OpTable()


def is_tensor(value):
    return value is not None and isinstance(value.type, TensorType)


def users(op):
    return {user for result in op.results for user in result.users}


def insert(program, op, random):
    if not op.results or not is_tensor(op.result):
        return None
    old_uses = list(op.result.uses)
    name = random.choice(["pd_op.tanh", "pd_op.relu", "pd_op.abs"])
    new = Builder(program, TABLE).op(name, [op.result], [op.result.type])
    op.block.insert_before(op.next, new)
    for user, slot in old_uses:
        user.set_operand(slot, new.result)
    return {new, *users(new)}


def delete(program, op, random):
    if op.regions or not op.results or not op.inputs or any(result.uses for result in op.results[1:]):
        return None
    if op.inputs[0].type is not op.result.type:
        return None
    touched = {op, *users(op)}
    op.result.replace_uses_with(op.inputs[0])
    op.erase()
    return touched


def rewire(program, op, random):
    slots = [slot for slot, operand in enumerate(op.operands) if is_tensor(operand)]
    if not slots:
        return None
    slot = random.choice(slots)
    old, ops = op.operands[slot], op.block.ops
    # One of the same op and attributes might only swap two equals, and leave the program as it was.
    others = [
        result
        for earlier in ops[: ops.index(op)]
        for result in earlier.results
        if result.type is old.type
        and result is not old
        and (earlier.operands or not old.op or earlier.name != old.op.name)
    ]
    if not others:
        return None
    op.set_operand(slot, random.choice(others))
    return {op, *users(op)}


def set_attribute(program, op, random):
    if not op.form.shows_attrs:
        return None
    op.attrs = op.attrs.updated({random.choice(["axis", "struct_name"]): random.randrange(100, 10**6)})
    return {op, *users(op)}


def rename(program, op, random):
    if op.regions or not op.name.startswith("pd_op.") or "op_name" in op.attrs or not op.operands:
        return None
    op.rename(random.choice([op.name + "_", "pd_op.something_else"]))
    return {op, *users(op)}


def retype(program, op, random):
    if op.regions or not op.results or not is_tensor(op.result):
        return None
    op.result.type = op.result.type.like([7, *op.result.type.shape])
    return {op, *users(op)}


def edit(program, count, random):
    """Make `count` edits, no two to the same ops so that none undoes another. Returns the ops they may make differ."""
    touched = set()
    while count:
        op = random.choice(program.walk())
        if op not in touched:
            more = random.choice([insert, delete, rewire, set_attribute, rename, retype])(program, op, random)
            if more:
                touched |= more
                count -= 1
    return touched


def disguise(program, random):
    """Change all that carries no meaning: numbers, ids, and the order of attributes and keyword arguments."""
    renumber(program)
    values = [value for value in program.values() if value.name[1:].isdecimal()]
    for value, number in zip(values, random.sample(range(2 * len(values)), len(values)), strict=True):
        value.name = f"%{number}"
    program.forget_names()
    random.shuffle(program.block.kwargs)
    for op in program.walk():
        op.id = op.id and op.id + 1000
        entries = {**op.attrs.entries, **({"origin_id": random.randrange(999)} if "origin_id" in op.attrs else {})}
        op.attrs = Attributes(dict(random.sample(list(entries.items()), len(entries))))


def shuffle(program, random):
    """Put the top-level ops in another order in which each value is still defined before its uses."""
    ops = program.block.ops
    waits_for = {
        op: {value.op for inner in op.walk() for value in inner.inputs if value.op and value.op.block is program.block}
        for op in ops
    }
    followers = {op: [] for op in ops}
    for op in ops:
        program.block.remove(op)
        for earlier in waits_for[op]:
            followers[earlier].append(op)
    ready = [op for op in ops if not waits_for[op]]
    while ready:
        op = ready.pop(random.randrange(len(ready)))
        program.block.append(op)
        for later in followers[op]:
            waits_for[later].remove(op)
            if not waits_for[later]:
                ready.append(later)
