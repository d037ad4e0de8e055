// RUN: pirc opt %s -p 'dce' --remarks
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"y",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%2) = "my.op" (%0) {} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    (%3) = "pd_op.relu_" (%1) {} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    (%4) = "pd_op.exp" (%0) {} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    (%5) = "pd_op.sin" (%4) {} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    (%6) = "pd_op.fetch" (%0) {col:0,name:"x_out"} : (tensor<2x2xf32>) -> tensor<2x2xf32>
}
