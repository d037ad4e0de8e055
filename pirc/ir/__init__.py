"""The classes of the IR graph. Nothing in this package depends on the name of any op."""

from pirc.ir.attributes import NO_ATTRIBUTES, Attribute, Attributes, KernelKey, Opaque, Place
from pirc.ir.blocks import Block, Region
from pirc.ir.dist_attrs import DistAttr, Mesh, OpDistAttr, Placement
from pirc.ir.dtypes import DType
from pirc.ir.operations import Operation, Position
from pirc.ir.program import Program, SavedModel, clone_ops
from pirc.ir.spelling import Form, Style
from pirc.ir.types import (
    INLET_TYPE,
    NULL_TYPE,
    OUTLET_TYPE,
    STACK_TYPE,
    UNKNOWN_TYPE,
    DistTensorType,
    SelectedRowsType,
    ShapedType,
    TensorType,
    Type,
    VectorType,
    dist_tensor_type,
    opaque_type,
    selected_rows_type,
    tensor_type,
    vector_type,
)
from pirc.ir.values import KWARG_PREFIX, BlockArgument, Value

__all__ = [
    "INLET_TYPE",
    "KWARG_PREFIX",
    "NO_ATTRIBUTES",
    "NULL_TYPE",
    "OUTLET_TYPE",
    "STACK_TYPE",
    "UNKNOWN_TYPE",
    "Attribute",
    "Attributes",
    "Block",
    "BlockArgument",
    "DType",
    "DistAttr",
    "DistTensorType",
    "Form",
    "KernelKey",
    "Mesh",
    "OpDistAttr",
    "Opaque",
    "Operation",
    "Place",
    "Placement",
    "Position",
    "Program",
    "Region",
    "SavedModel",
    "SelectedRowsType",
    "ShapedType",
    "Style",
    "TensorType",
    "Type",
    "Value",
    "VectorType",
    "clone_ops",
    "dist_tensor_type",
    "opaque_type",
    "selected_rows_type",
    "tensor_type",
    "vector_type",
]
