// RUN: pirc opt %s -p 'drop-identity' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[4]} : () -> tensor<4xf32>
    (%1) = "pd_op.full" () {dtype:bfloat16,place:Place(cpu),shape:[1],value:1.003} : () -> tensor<1xbf16>
    (%2) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:2} : () -> tensor<1xf32>
    (%3) = "pd_op.scale" (%0, %2) {bias:0,bias_after_scale:true} : (tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
    (%4) = "pd_op.scale" (%3, %1) {bias:0,bias_after_scale:true} : (tensor<4xf32>, tensor<1xbf16>) -> tensor<4xf32>
    (%5) = "pd_op.fetch" (%4) {col:0,name:"b_out"} : (tensor<4xf32>) -> tensor<4xf32>
}
