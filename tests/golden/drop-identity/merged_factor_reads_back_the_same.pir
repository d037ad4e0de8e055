// RUN: pirc opt %s -p 'drop-identity' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"y",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%2) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:0.333333} : () -> tensor<1xf32>
    (%3) = "pd_op.scale" (%0, %2) {bias:0,bias_after_scale:true} : (tensor<2x2xf32>, tensor<1xf32>) -> tensor<2x2xf32>
    (%4) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:0.7} : () -> tensor<1xf32>
    (%5) = "pd_op.scale" (%3, %4) {bias:0,bias_after_scale:true} : (tensor<2x2xf32>, tensor<1xf32>) -> tensor<2x2xf32>
    (%6) = "pd_op.fetch" (%5) {col:0,name:"b_out"} : (tensor<2x2xf32>) -> tensor<2x2xf32>
}
