// RUN: pirc opt %s -p 'fuse-linear-grad' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,3,4]} : () -> tensor<2x3x4xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"dy",place:Place(undefined:0),shape:[2,3,5]} : () -> tensor<2x3x5xf32>
    (%2) = "pd_op.data" () {dtype:float32,name:"acc",place:Place(undefined:0),shape:[4,5]} : () -> tensor<4x5xf32>
    (%3) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),value:[6,4]} : () -> tensor<2xi64>
    (%4) = "pd_op.reshape" (%0, %3) {} : (tensor<2x3x4xf32>, tensor<2xi64>) -> tensor<6x4xf32>
    (%5) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),value:[6,5]} : () -> tensor<2xi64>
    (%6) = "pd_op.reshape" (%1, %5) {} : (tensor<2x3x5xf32>, tensor<2xi64>) -> tensor<6x5xf32>
    (%7) = "pd_op.matmul" (%4, %6) {transpose_x:true,transpose_y:false} : (tensor<6x4xf32>, tensor<6x5xf32>) -> tensor<4x5xf32>
    (%8) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),value:[4,5]} : () -> tensor<2xi64>
    (%9) = "pd_op.reshape" (%7, %8) {} : (tensor<4x5xf32>, tensor<2xi64>) -> tensor<4x5xf32>
    (%10) = "pd_op.relu_" (%0) {} : (tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
    (%11) = "pd_op.exp" (%2) {} : (tensor<4x5xf32>) -> tensor<4x5xf32>
    (%12) = "pd_op.add_" (%2, %9) {} : (tensor<4x5xf32>, tensor<4x5xf32>) -> tensor<4x5xf32>
    (%13) = "pd_op.fetch" (%12) {col:0,name:"o_out"} : (tensor<4x5xf32>) -> tensor<4x5xf32>
    (%14) = "pd_op.fetch" (%11) {col:0,name:"e_out"} : (tensor<4x5xf32>) -> tensor<4x5xf32>
}
