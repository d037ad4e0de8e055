{
    (%0) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"b",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<8xf16>
    (%1) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"w",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<16x8xf16>
    (%2) = "pd_op.data" () {dtype:float16,name:"x",place:Place(undefined:0),shape:[3,16],stop_gradient:[true]} : () -> tensor<3x16xf16>
    (%3) = "pd_op.matmul" (%2, %1) {stop_gradient:[false],transpose_x:false,transpose_y:false} : (tensor<3x16xf16>, tensor<16x8xf16>) -> tensor<3x8xf16>
    (%4) = "pd_op.add" (%3, %0) {stop_gradient:[false]} : (tensor<3x8xf16>, tensor<8xf16>) -> tensor<3x8xf16>
    (%5) = "pd_op.relu" (%4) {stop_gradient:[false]} : (tensor<3x8xf16>) -> tensor<3x8xf16>
    (%6) = "pd_op.assign" (%5) {stop_gradient:[false]} : (tensor<3x8xf16>) -> tensor<3x8xf16>
    (%7) = "pd_op.fetch" (%6) {col:0,name:"out0",stop_gradient:[false]} : (tensor<3x8xf16>) -> tensor<3x8xf16>
}
