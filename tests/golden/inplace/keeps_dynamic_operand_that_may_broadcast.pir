// RUN: pirc opt %s -p 'inplace{mode=max}' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,-1]} : () -> tensor<2x-1xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"y",place:Place(undefined:0),shape:[2,-1]} : () -> tensor<2x-1xf32>
    (%2) = "pd_op.exp" (%0) {} : (tensor<2x-1xf32>) -> tensor<2x-1xf32>
    (%3) = "pd_op.subtract" (%2, %1) {} : (tensor<2x-1xf32>, tensor<2x-1xf32>) -> tensor<2x-1xf32>
    (%4) = "pd_op.tanh" (%3) {} : (tensor<2x-1xf32>) -> tensor<2x-1xf32>
    (%5) = "pd_op.exp" (%4) {} : (tensor<2x-1xf32>) -> tensor<2x-1xf32>
    (%6) = "pd_op.subtract" (%5, %3) {} : (tensor<2x-1xf32>, tensor<2x-1xf32>) -> tensor<2x-1xf32>
    (%7) = "pd_op.fetch" (%6) {col:0,name:"e_out"} : (tensor<2x-1xf32>) -> tensor<2x-1xf32>
}
