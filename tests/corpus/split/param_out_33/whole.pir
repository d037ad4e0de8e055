{
    (%0) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_3.b_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<4xf32>
    (%1) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_3.w_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<4x4xf32>
    (%2) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_2.b_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<4xf32>
    (%3) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_2.w_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<4x4xf32>
    (%4) = "pd_op.data" () {dtype:float32,name:"_jst.0.x.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%5) = "pd_op.matmul" (%4, %3) {stop_gradient:[false],struct_name:"/Linear_2/",transpose_x:false,transpose_y:false} : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
    (%6) = "pd_op.add" (%5, %2) {stop_gradient:[false],struct_name:"/Linear_2/"} : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%6) {output_name:"output_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%3) {output_name:"linear_2.w_0"} : (tensor<4x4xf32>) -> 
    (%7) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%8) = "pd_op.full_like" (%6, %7) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%9) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%10) = "pd_op.full_like" (%3, %9) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<4x4xf32>, tensor<1xf32>) -> tensor<4x4xf32>
    () = "builtin.shadow_output" (%8) {output_name:"grad_input_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%10) {output_name:"grad_input_1"} : (tensor<4x4xf32>) -> 
    (%11, %12) = "pd_op.add_grad" (%5, %2, %8) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<4xf32>
    (%13, %14) = "pd_op.matmul_grad" (%4, %3, %11) {stop_gradient:[false,false],transpose_x:false,transpose_y:false} : (tensor<2x4xf32>, tensor<4x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<4x4xf32>
    (%15) = "builtin.combine" (%10, %14) {stop_gradient:[false]} : (tensor<4x4xf32>, tensor<4x4xf32>) -> vec[tensor<4x4xf32>,tensor<4x4xf32>]
    (%16) = "pd_op.add_n" (%15) {stop_gradient:[false]} : (vec[tensor<4x4xf32>,tensor<4x4xf32>]) -> tensor<4x4xf32>
    () = "builtin.shadow_output" (%13) {output_name:"grad_output_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%12) {output_name:"grad_output_1"} : (tensor<4xf32>) -> 
    () = "builtin.shadow_output" (%16) {output_name:"grad_output_2"} : (tensor<4x4xf32>) -> 
}
