// RUN: pirc opt %s -p 'fold-matmul-transpose' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x0",place:Place(undefined:0),shape:[2,3,1],stop_gradient:[true]} : () -> tensor<2x3x1xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"x1",place:Place(undefined:0),shape:[2,4,1],stop_gradient:[true]} : () -> tensor<2x4x1xf32>
    (%2) = "pd_op.transpose" (%1) {perm:[0,2,1],stop_gradient:[true]} : (tensor<2x4x1xf32>) -> tensor<2x1x4xf32>
    (%3) = "pd_op.matmul" (%0, %2) {stop_gradient:[true],transpose_x:false,transpose_y:false} : (tensor<2x3x1xf32>, tensor<2x1x4xf32>) -> tensor<2x3x4xf32>
    (%4) = "pd_op.fetch" (%3) {col:0,name:"fetch_name_0",persistable:[true],stop_gradient:[true]} : (tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
}
