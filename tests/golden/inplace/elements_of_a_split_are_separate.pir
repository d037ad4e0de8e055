// RUN: pirc opt %s -p 'inplace' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"y",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%2) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:0} : () -> tensor<1xf32>
    (%3) = "pd_op.split_with_num" (%0, %2) {num:2} : (tensor<2x2xf32>, tensor<1xf32>) -> vec[tensor<1x2xf32>,tensor<1x2xf32>]
    (%4) = "builtin.slice" (%3) {index:0} : (vec[tensor<1x2xf32>,tensor<1x2xf32>]) -> tensor<1x2xf32>
    (%5) = "pd_op.relu" (%4) {} : (tensor<1x2xf32>) -> tensor<1x2xf32>
    (%6) = "builtin.slice" (%3) {index:1} : (vec[tensor<1x2xf32>,tensor<1x2xf32>]) -> tensor<1x2xf32>
    (%7) = "pd_op.fetch" (%5) {col:0,name:"r_out"} : (tensor<1x2xf32>) -> tensor<1x2xf32>
    (%8) = "pd_op.fetch" (%6) {col:0,name:"b_out"} : (tensor<1x2xf32>) -> tensor<1x2xf32>
}
