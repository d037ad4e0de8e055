"""The ops that give a program its structure: inputs, outputs, containers and control flow."""

from __future__ import annotations

from pirc.ir import Block, Operation, Program, Value

DATA = "pd_op.data"
PARAMETER = "builtin.parameter"
CONSTANT = "builtin.constant"
SHADOW_OUTPUT = "builtin.shadow_output"
FETCH = "pd_op.fetch"
FULL = "pd_op.full"
FULL_INT_ARRAY = "pd_op.full_int_array"
COMBINE = "builtin.combine"
SPLIT = "builtin.split"
ITEM_AT = "builtin.slice"
IF = "pd_op.if"
WHILE = "pd_op.while"
YIELD = "cf.yield"
STACK_CREATE = "cf.stack_create"
PUSH = "cf.tuple_push"
POP = "cf.tuple_pop"
HAS_ELEMENTS = "cf.has_elements"
OLD_DIALECT = "pd_old."  # of the ops of a .pdmodel that could not be translated

# For each, the attribute that names the value.
FED_INPUTS = {DATA: "name", "pd_op.feed": "name", "pd.feed": "name"}
PARAMETERS = {PARAMETER: "parameter_name", "builtin.get_parameter": "parameter_name"}
INPUTS = {**FED_INPUTS, **PARAMETERS, CONSTANT: "value"}
OUTPUTS = {FETCH: "name", "pd.fetch": "name", SHADOW_OUTPUT: "output_name", "builtin.set_parameter": "parameter_name"}

# Ops that run one of their blocks once, and return what it yields.
RUN_ONCE = frozenset({IF, "pd_op.pylayer", "builtin.group", "cinn_op.group", "cinn_op.fusion"})

# An attribute of pirc's own, on an op that looks useless and that no pass may drop: it keeps Paddle from a fault.
KEEP_KEY = "pirc_keep"
# Another, on an input. It says for each axis whether a pass may have folded that size into the model.
PINNED_KEY = "pirc_pinned"

_OLDER_PERSISTABLE_KEYS = ("is_persistable", "is_persisable")


def port_name(op: Operation) -> str:
    """The name that an input or output op gives its value."""
    key = INPUTS.get(op.name) or OUTPUTS[op.name]
    return op.attrs.plain_string(key) or str(op.attrs.get(key, ""))


def terminator(block: Block) -> Operation | None:
    """The `cf.yield` that ends the block, if there is one."""
    return block.last if block.last is not None and block.last.name == YIELD else None


def push_of(pop: Operation) -> Operation | None:
    """Return the push that fills the stack which this op pops, or None if the program lacks it."""
    creator = pop.operands[0].op if pop.operands and pop.operands[0] else None
    if creator is None or creator.name != STACK_CREATE or len(creator.results) != 3:
        return None
    return next((user for user, _ in creator.results[1].uses if user.name == PUSH), None)


def result_flag(value: Value, key: str) -> bool | None:
    """Return a result's item of a per-result attribute such as `stop_gradient`, or None if it has none."""
    if value.op is None:
        flag = (getattr(value, "attrs", None) or {}).get(key)
        return None if flag is None else bool(flag)
    if (lone := value.op.attrs.plain_flags(key)) in ("true", "false"):
        return None if value.index else lone == "true"
    flags = value.op.attrs.get(key)
    return bool(flags[value.index]) if type(flags) is tuple and value.index < len(flags) else None


def is_persistable(value: Value) -> bool:
    """Whether the value outlives a run, as a parameter does."""
    if value.op is not None and "persis" not in value.op.attrs.text:
        return False
    return bool(result_flag(value, "persistable") or any(result_flag(value, key) for key in _OLDER_PERSISTABLE_KEYS))


def is_lone_region(program: Program) -> bool:
    """Whether the program is a branch or a loop body that the executor dumped by itself."""
    return bool(program.free_values) and program.block.last is not None and program.block.last.name == YIELD
