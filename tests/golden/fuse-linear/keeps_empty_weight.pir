// RUN: pirc opt %s -p 'fuse-linear' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,4]} : () -> tensor<2x4xf32>
    (%1) = "builtin.parameter" () {parameter_name:"w",persistable:[true]} : () -> tensor<4x0xf32>
    (%2) = "builtin.parameter" () {parameter_name:"b",persistable:[true]} : () -> tensor<0xf32>
    (%3) = "pd_op.matmul" (%0, %1) {transpose_x:false,transpose_y:false} : (tensor<2x4xf32>, tensor<4x0xf32>) -> tensor<2x0xf32>
    (%4) = "pd_op.add" (%3, %2) {} : (tensor<2x0xf32>, tensor<0xf32>) -> tensor<2x0xf32>
    (%5) = "pd_op.fetch" (%4) {col:0,name:"z_out"} : (tensor<2x0xf32>) -> tensor<2x0xf32>
}
