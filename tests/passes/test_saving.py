"""What passes must keep in a model that has weights, or that is saved."""

import numpy as np
import pytest

import pirc
from pirc.saved.weights import Weights

TWO_SCALES = """{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(cpu),shape:[2]} : () -> tensor<2xf32>
    (%1) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:2} : () -> tensor<1xf32>
    (%2) = "pd_op.scale" (%0, %1) {bias:0,bias_after_scale:true} : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
    (%3) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:2} : () -> tensor<1xf32>
    (%4) = "pd_op.scale" (%2, %3) {bias:1,bias_after_scale:true} : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
    (%5) = "pd_op.fetch" (%4) {col:0,name:"y"} : (tensor<2xf32>) -> tensor<2xf32>
}
"""
SCALED_PRODUCT = """{
    (%0) = "builtin.parameter" () {parameter_name:"w"} : () -> tensor<2x2xT>
    (%1) = "pd_op.data" () {dtype:DTYPE,name:"x",place:Place(cpu),shape:[2,2]} : () -> tensor<2x2xT>
    (%2) = "pd_op.matmul" (%1, %0) {transpose_x:false,transpose_y:false} : (tensor<2x2xT>, tensor<2x2xT>) -> tensor<2x2xT>
    (%3) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:FACTOR} : () -> tensor<1xf32>
    (%4) = "pd_op.scale" (%2, %3) {bias:0,bias_after_scale:true} : (tensor<2x2xT>, tensor<1xf32>) -> tensor<2x2xT>
    (%5) = "pd_op.fetch" (%4) {col:0,name:"y"} : (tensor<2x2xT>) -> tensor<2x2xT>
}
"""  # noqa: E501


def test_each_use_of_a_merged_constant_is_saved_with_its_own(cli, tmp_path):
    (tmp_path / "a.pir").write_text(TWO_SCALES)
    cli("opt", tmp_path / "a.pir", "-o", tmp_path / "a.json")
    assert cli("opt", tmp_path / "a.json", "-p", "cse").out.count("pd_op.full") == 1
    cli("opt", tmp_path / "a.json", "-p", "cse", "-o", tmp_path / "b.json")
    assert [len(op.result.uses) for op in pirc.load(tmp_path / "b.json").find("pd_op.full")] == [1, 1]
    cli("diff", tmp_path / "a.json", tmp_path / "b.json")


@pytest.mark.parametrize(
    ("dtype", "weight", "factor", "rewrites"),
    [("float32", 1, 8, 1), ("float32", 1e38, 8, 0), ("float16", 300, 300, 0), ("float16", 0.01, 0.001, 0)],
)
def test_a_scale_moves_onto_a_weight_only_if_that_stays_in_range(dtype, weight, factor, rewrites):
    text = SCALED_PRODUCT.replace("DTYPE", dtype).replace("FACTOR", str(factor)).replace("xT", f"xf{dtype[-2:]}")
    program = pirc.parse(text)
    program.weights = Weights({"w": np.full((2, 2), weight, dtype)})
    assert pirc.run_passes(program, "fold-matmul-scale")[0].rewrites == rewrites
