// RUN: pirc opt %s -p 'fuse-gemm-epilogue' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float16,name:"x",place:Place(undefined:0),shape:[2,4]} : () -> tensor<2x4xf16>
    (%1) = "pd_op.data" () {dtype:float16,name:"h",place:Place(undefined:0),shape:[2,3]} : () -> tensor<2x3xf16>
    (%2) = "pd_op.data" () {dtype:float16,name:"dy",place:Place(undefined:0),shape:[2,3]} : () -> tensor<2x3xf16>
    (%3) = "builtin.parameter" () {parameter_name:"w",persistable:[true]} : () -> tensor<4x3xf16>
    (%4) = "builtin.parameter" () {parameter_name:"b",persistable:[true]} : () -> tensor<3xf16>
    (%5, %6) = "pd_op.add_grad" (%1, %4, %2) {axis:-1} : (tensor<2x3xf16>, tensor<3xf16>, tensor<2x3xf16>) -> tensor<2x3xf16>, tensor<3xf16>
    (%7, %8) = "pd_op.matmul_grad" (%0, %3, %5) {transpose_x:false,transpose_y:false} : (tensor<2x4xf16>, tensor<4x3xf16>, tensor<2x3xf16>) -> tensor<2x4xf16>, tensor<4x3xf16>
    (%9) = "pd_op.fetch" (%7) {col:0,name:"dx_out"} : (tensor<2x4xf16>) -> tensor<2x4xf16>
    (%10) = "pd_op.fetch" (%8) {col:0,name:"dw_out"} : (tensor<4x3xf16>) -> tensor<4x3xf16>
    (%11) = "pd_op.fetch" (%6) {col:0,name:"db_out"} : (tensor<3xf16>) -> tensor<3xf16>
}
