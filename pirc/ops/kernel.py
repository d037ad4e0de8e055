"""The kernel dialect, in which `"relu(phi_kernel)"` with `op_name:"pd_op.relu"` is the op `pd_op.relu`."""

from __future__ import annotations

from pirc.ir import Attributes, KernelKey, Operation
from pirc.ops.registry import base_name


def is_kernel_label(label: str) -> bool:
    """Whether an op printed with this label belongs to the kernel dialect."""
    return label.endswith(')"') or label.startswith(('"onednn_kernel.', '"pd_kernel.'))


def identity_of(label: str, attrs: Attributes) -> str:
    """The name of the op that is printed with this label and these attributes."""
    if not is_kernel_label(label):
        return label.strip('"')
    name = attrs.plain_string("op_name") or attrs.get("op_name")
    if isinstance(name, str):
        return str(name)
    # With its attributes elided, the kernel's own name is the best there is.
    kernel, bracket, _ = label.strip('"').partition("(")
    return f"pd_op.{kernel}" if bracket and "." not in kernel else kernel


def is_kernel(op: Operation) -> bool:
    """Whether the op has been lowered to the kernel dialect."""
    return is_kernel_label(op.form.label)


def backend_of(op: Operation) -> str | None:
    """Return the backend of a lowered op, such as `CPU` or `GPU`, or None before lowering."""
    key = op.attrs.get("kernel_key")
    return key.backend if isinstance(key, KernelKey) else None


def set_inplace(op: Operation, is_inplace: bool = True) -> None:
    """Turn an op into its inplace variant, or a variant back, in whichever dialect it is."""
    name = op.name + "_" if is_inplace else base_name(op.name)
    if not is_kernel(op):
        op.rename(name)
        return
    label = op.form.label
    op.rename(name, label.replace("(", "_(", 1) if is_inplace else label.replace("_(", "(", 1))
    old, text = op.attrs, op.text
    if is_inplace:
        op.attrs = old.updated({"op_name": name, "is_inplace": True})
    else:
        op.attrs = old.without("is_inplace").updated({"op_name": name})
    # As in `rename`, this is cheaper than printing the op anew.
    if text and op.form.shows_attrs and (start := text.find("{")) > 0 and text.startswith(old.text, start):
        op.text = text[:start] + op.attrs.text + text[start + len(old.text) :]
