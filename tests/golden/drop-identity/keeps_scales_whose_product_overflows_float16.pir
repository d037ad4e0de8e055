// RUN: pirc opt %s -p 'drop-identity' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float16,name:"y",place:Place(undefined:0),shape:[4]} : () -> tensor<4xf16>
    (%1) = "pd_op.tanh" (%0) {} : (tensor<4xf16>) -> tensor<4xf16>
    (%2) = "pd_op.multiply" (%1, %1) {} : (tensor<4xf16>, tensor<4xf16>) -> tensor<4xf16>
    (%3) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:300} : () -> tensor<1xf32>
    (%4) = "pd_op.scale" (%2, %3) {bias:0,bias_after_scale:true} : (tensor<4xf16>, tensor<1xf32>) -> tensor<4xf16>
    (%5) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:300} : () -> tensor<1xf32>
    (%6) = "pd_op.scale" (%4, %5) {bias:0,bias_after_scale:true} : (tensor<4xf16>, tensor<1xf32>) -> tensor<4xf16>
    (%7) = "pd_op.fetch" (%6) {col:0,name:"b_out"} : (tensor<4xf16>) -> tensor<4xf16>
}
