// RUN: pirc opt %s -p 'fuse-add-norm' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:bfloat16,name:"x",place:Place(undefined:0),shape:[2,4]} : () -> tensor<2x4xbf16>
    (%1) = "builtin.parameter" () {parameter_name:"w",persistable:[true]} : () -> tensor<4xbf16>
    (%2) = "pd_op.cast" (%0) {dtype:float32} : (tensor<2x4xbf16>) -> tensor<2x4xf32>
    (%3) = "pd_op.pow" (%2) {y:2} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    (%4) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),value:[-1]} : () -> tensor<1xi64>
    (%5) = "pd_op.mean" (%3, %4) {keepdim:true} : (tensor<2x4xf32>, tensor<1xi64>) -> tensor<2x1xf32>
    (%6) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:1} : () -> tensor<1xf32>
    (%7) = "pd_op.scale" (%5, %6) {bias:1e-06,bias_after_scale:true} : (tensor<2x1xf32>, tensor<1xf32>) -> tensor<2x1xf32>
    (%8) = "pd_op.rsqrt" (%7) {} : (tensor<2x1xf32>) -> tensor<2x1xf32>
    (%9) = "pd_op.multiply" (%8, %2) {} : (tensor<2x1xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%10) = "pd_op.cast" (%9) {dtype:bfloat16} : (tensor<2x4xf32>) -> tensor<2x4xbf16>
    (%11) = "pd_op.multiply" (%10, %1) {} : (tensor<2x4xbf16>, tensor<4xbf16>) -> tensor<2x4xbf16>
    (%12) = "pd_op.fetch" (%11) {col:0,name:"o_out"} : (tensor<2x4xbf16>) -> tensor<2x4xbf16>
}
