"""Element types."""

from __future__ import annotations

from enum import Enum


class DType(str, Enum):
    """An element type. It equals its name in attributes (`float32`); `short` is its name in types (`f32`)."""

    short: str
    byte_count: int

    def __new__(cls, name: str, short: str = "", byte_count: int = 0) -> DType:
        member = str.__new__(cls, name)
        member._value_ = name
        member.short = short
        member.byte_count = byte_count
        return member

    BOOL = "bool", "b", 1
    INT8 = "int8", "i8", 1
    INT16 = "int16", "i16", 2
    INT32 = "int32", "i32", 4
    INT64 = "int64", "i64", 8
    UINT8 = "uint8", "u8", 1
    UINT16 = "uint16", "u16", 2
    UINT32 = "uint32", "u32", 4
    UINT64 = "uint64", "u64", 8
    FLOAT8_E4M3FN = "float8_e4m3fn", "f8e4m3fn", 1
    FLOAT8_E5M2 = "float8_e5m2", "f8e5m2", 1
    FLOAT16 = "float16", "f16", 2
    BFLOAT16 = "bfloat16", "bf16", 2
    FLOAT32 = "float32", "f32", 4
    FLOAT64 = "float64", "f64", 8
    COMPLEX64 = "complex64", "c64", 8
    COMPLEX128 = "complex128", "c128", 16
    UNDEFINED = "Undefined", "undefined", 0  # also every element type that pirc does not know

    def __str__(self) -> str:
        return str(self._value_)

    @property
    def is_float(self) -> bool:
        """Whether it is a real floating-point type."""
        return "float" in self

    @property
    def is_integer(self) -> bool:
        """Whether it is a signed or unsigned integer type."""
        return "int" in self


DTYPES_BY_NAME = {str(dtype): dtype for dtype in DType}
DTYPES_BY_SHORT_NAME = {dtype.short: dtype for dtype in DType}


def named_dtype(name: DType | str) -> DType:
    """Look a dtype up by either of its names, such as `float32` or `f32`."""
    dtype = DTYPES_BY_NAME.get(name) or DTYPES_BY_SHORT_NAME.get(name)
    if dtype is None:
        raise ValueError(f"there is no dtype named '{name}'")
    return dtype
