// RUN: pirc opt %s -p 'fuse-gemm-epilogue' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float16,name:"x",place:Place(undefined:0),shape:[2,4]} : () -> tensor<2x4xf16>
    (%1) = "builtin.parameter" () {parameter_name:"w",persistable:[true]} : () -> tensor<4x6xf16>
    (%2) = "builtin.parameter" () {parameter_name:"b",persistable:[true]} : () -> tensor<6xf16>
    (%3) = "pd_op.matmul" (%0, %1) {transpose_x:false,transpose_y:false} : (tensor<2x4xf16>, tensor<4x6xf16>) -> tensor<2x6xf16>
    (%4) = "pd_op.add" (%3, %2) {} : (tensor<2x6xf16>, tensor<6xf16>) -> tensor<2x6xf16>
    (%5) = "pd_op.gelu" (%4) {approximate:false} : (tensor<2x6xf16>) -> tensor<2x6xf16>
    (%6) = "pd_op.fetch" (%5) {col:0,name:"a_out"} : (tensor<2x6xf16>) -> tensor<2x6xf16>
}
