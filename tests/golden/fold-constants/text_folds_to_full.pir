// RUN: pirc opt %s -p 'fold-constants' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"y",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%2) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[2,2],value:1} : () -> tensor<2x2xf32>
    (%3) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:3} : () -> tensor<1xf32>
    (%4) = "pd_op.scale" (%2, %3) {bias:0,bias_after_scale:true} : (tensor<2x2xf32>, tensor<1xf32>) -> tensor<2x2xf32>
    (%5) = "pd_op.divide" (%2, %4) {} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    (%6) = "pd_op.add" (%0, %5) {} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    (%7) = "pd_op.fetch" (%6) {col:0,name:"c_out"} : (tensor<2x2xf32>) -> tensor<2x2xf32>
}
