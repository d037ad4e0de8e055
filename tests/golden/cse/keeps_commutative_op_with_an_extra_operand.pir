// RUN: pirc opt %s -p 'cse' --remarks
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2]} : () -> tensor<2xf32>
    (%1) = "pd_op.exp" (%0) {} : (tensor<2xf32>) -> tensor<2xf32>
    (%2) = "pd_op.add" (%0, %1) {} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    (%3) = "pd_op.add" (%0, %1, %1) {} : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    (%4) = "pd_op.multiply" (%2, %3) {} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
}
