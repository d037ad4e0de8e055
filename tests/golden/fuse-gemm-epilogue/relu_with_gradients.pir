// RUN: pirc opt %s -p 'fuse-gemm-epilogue' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float16,name:"x",place:Place(undefined:0),shape:[2,4]} : () -> tensor<2x4xf16>
    (%1) = "pd_op.data" () {dtype:float16,name:"dy",place:Place(undefined:0),shape:[2,3]} : () -> tensor<2x3xf16>
    (%2) = "builtin.parameter" () {parameter_name:"w",persistable:[true]} : () -> tensor<4x128xf16>
    (%3) = "builtin.parameter" () {parameter_name:"b",persistable:[true]} : () -> tensor<128xf16>
    (%4) = "builtin.parameter" () {parameter_name:"v",persistable:[true]} : () -> tensor<128x3xf16>
    (%5) = "builtin.parameter" () {parameter_name:"c",persistable:[true]} : () -> tensor<3xf16>
    (%6) = "pd_op.matmul" (%0, %2) {transpose_x:false,transpose_y:false} : (tensor<2x4xf16>, tensor<4x128xf16>) -> tensor<2x128xf16>
    (%7) = "pd_op.add" (%6, %3) {} : (tensor<2x128xf16>, tensor<128xf16>) -> tensor<2x128xf16>
    (%8) = "pd_op.relu" (%7) {} : (tensor<2x128xf16>) -> tensor<2x128xf16>
    (%9) = "pd_op.matmul" (%8, %4) {transpose_x:false,transpose_y:false} : (tensor<2x128xf16>, tensor<128x3xf16>) -> tensor<2x3xf16>
    (%10) = "pd_op.add" (%9, %5) {} : (tensor<2x3xf16>, tensor<3xf16>) -> tensor<2x3xf16>
    (%11, %12) = "pd_op.add_grad" (%9, %5, %1) {axis:-1} : (tensor<2x3xf16>, tensor<3xf16>, tensor<2x3xf16>) -> tensor<2x3xf16>, tensor<3xf16>
    (%13, %14) = "pd_op.matmul_grad" (%8, %4, %11) {transpose_x:false,transpose_y:false} : (tensor<2x128xf16>, tensor<128x3xf16>, tensor<2x3xf16>) -> tensor<2x128xf16>, tensor<128x3xf16>
    (%15) = "pd_op.relu_grad" (%8, %13) {} : (tensor<2x128xf16>, tensor<2x128xf16>) -> tensor<2x128xf16>
    (%16, %17) = "pd_op.add_grad" (%6, %3, %15) {axis:-1} : (tensor<2x128xf16>, tensor<128xf16>, tensor<2x128xf16>) -> tensor<2x128xf16>, tensor<128xf16>
    (%18, %19) = "pd_op.matmul_grad" (%0, %2, %16) {transpose_x:false,transpose_y:false} : (tensor<2x4xf16>, tensor<4x128xf16>, tensor<2x128xf16>) -> <<NULL TYPE>>, tensor<4x128xf16>
    (%20) = "pd_op.fetch" (%10) {col:0,name:"o_out"} : (tensor<2x3xf16>) -> tensor<2x3xf16>
    (%21) = "pd_op.fetch" (%12) {col:0,name:"dc_out"} : (tensor<3xf16>) -> tensor<3xf16>
    (%22) = "pd_op.fetch" (%14) {col:0,name:"dv_out"} : (tensor<128x3xf16>) -> tensor<128x3xf16>
    (%23) = "pd_op.fetch" (%17) {col:0,name:"db_out"} : (tensor<128xf16>) -> tensor<128xf16>
    (%24) = "pd_op.fetch" (%19) {col:0,name:"dw_out"} : (tensor<4x128xf16>) -> tensor<4x128xf16>
}
