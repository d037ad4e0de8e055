"""Presets: names for lists of passes."""

from pirc.passes.registry import register_preset

register_preset(
    "simplify",
    "Passes whose output stock CPU Paddle loads and runs.",
    [
        "dce",
        "share-constants",
        "infer-types",
        "undo-inplace",
        "fold-shapes",
        "fold-if",
        "drop-identity",
        "drop-neutral",
        "merge-transposes",
        "merge-reshapes",
        "merge-slices",
        "fold-padding",
        "fold-constants",
        "fold-affine",
        "fold-conv-bn",
        "fold-matmul-scale",
        "merge-layers",
        "fold-matmul-transpose",
        "prefer-fast-ops",
        "unmodulate",
        "cse",
        "share-weights",
    ],
    repeats=True,
)
register_preset("fuse-linear", "Fuse linear layers of any float type.", ["fuse-gemm-epilogue", "fuse-fc"])
register_preset(
    "fuse",
    "Passes that emit fused ops. Without {gpu}, only those that any CPU runs.",
    [
        "fuse-linear-grad",
        "fuse-silu",
        "fuse-rope",
        "fuse-flash-attn",
        "fuse-multihead",
        "fuse-conv",
        "fuse-linear",
        "fuse-add-norm",
        "fuse-dropout-add",
    ],
    defaults={"gpu": "false"},
)
