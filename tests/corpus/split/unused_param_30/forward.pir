{
    (%0) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_5.b_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<4xf32>
    (%1) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_5.w_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<4x4xf32>
    (%2) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_4.b_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<4xf32>
    (%3) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_4.w_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<4x4xf32>
    (%4) = "pd_op.data" () {dtype:float32,name:"_jst.0.x.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%5) = "pd_op.matmul" (%4, %1) {stop_gradient:[false],struct_name:"/Linear_3/",transpose_x:false,transpose_y:false} : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
    (%6) = "pd_op.add" (%5, %0) {stop_gradient:[false],struct_name:"/Linear_3/"} : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
    (%7) = "pd_op.matmul" (%4, %3) {stop_gradient:[false],struct_name:"/Linear_4/",transpose_x:false,transpose_y:false} : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
    (%8) = "pd_op.add" (%7, %2) {stop_gradient:[false],struct_name:"/Linear_4/"} : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%7) {output_name:"middle_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%8) {output_name:"output_0"} : (tensor<2x4xf32>) -> 
}
