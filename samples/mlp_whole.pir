{
    (%0) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_1.b_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<10xf32>
    (%1) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_1.w_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<256x10xf32>
    (%2) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_0.b_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<256xf32>
    (%3) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_0.w_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<64x256xf32>
    (%4) = "pd_op.data" () {dtype:float32,name:"_jst.0.input.0",place:Place(undefined:0),shape:[128,64],stop_gradient:[true]} : () -> tensor<128x64xf32>
    (%5) = "pd_op.matmul" (%4, %3) {stop_gradient:[false],struct_name:"/Linear/",transpose_x:false,transpose_y:false} : (tensor<128x64xf32>, tensor<64x256xf32>) -> tensor<128x256xf32>
    (%6) = "pd_op.add" (%5, %2) {stop_gradient:[false],struct_name:"/Linear/"} : (tensor<128x256xf32>, tensor<256xf32>) -> tensor<128x256xf32>
    (%7) = "pd_op.relu" (%6) {stop_gradient:[false],struct_name:"/ReLU/"} : (tensor<128x256xf32>) -> tensor<128x256xf32>
    (%8) = "pd_op.matmul" (%7, %1) {stop_gradient:[false],struct_name:"/Linear_1/",transpose_x:false,transpose_y:false} : (tensor<128x256xf32>, tensor<256x10xf32>) -> tensor<128x10xf32>
    (%9) = "pd_op.add" (%8, %0) {stop_gradient:[false],struct_name:"/Linear_1/"} : (tensor<128x10xf32>, tensor<10xf32>) -> tensor<128x10xf32>
    () = "builtin.shadow_output" (%9) {output_name:"output_0"} : (tensor<128x10xf32>) -> 
    (%10) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%11) = "pd_op.full_like" (%9, %10) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<128x10xf32>, tensor<1xf32>) -> tensor<128x10xf32>
    () = "builtin.shadow_output" (%11) {output_name:"grad_input_0"} : (tensor<128x10xf32>) -> 
    (%12, %13) = "pd_op.add_grad" (%8, %0, %11) {axis:-1,stop_gradient:[false,false]} : (tensor<128x10xf32>, tensor<10xf32>, tensor<128x10xf32>) -> tensor<128x10xf32>, tensor<10xf32>
    (%14, %15) = "pd_op.matmul_grad" (%7, %1, %12) {stop_gradient:[false,false],transpose_x:false,transpose_y:false} : (tensor<128x256xf32>, tensor<256x10xf32>, tensor<128x10xf32>) -> tensor<128x256xf32>, tensor<256x10xf32>
    (%16) = "pd_op.relu_grad" (%7, %14) {stop_gradient:[false]} : (tensor<128x256xf32>, tensor<128x256xf32>) -> tensor<128x256xf32>
    (%17, %18) = "pd_op.add_grad" (%5, %2, %16) {axis:-1,stop_gradient:[false,false]} : (tensor<128x256xf32>, tensor<256xf32>, tensor<128x256xf32>) -> tensor<128x256xf32>, tensor<256xf32>
    (%19, %20) = "pd_op.matmul_grad" (%4, %3, %17) {stop_gradient:[false,false],transpose_x:false,transpose_y:false} : (tensor<128x64xf32>, tensor<64x256xf32>, tensor<128x256xf32>) -> <<NULL TYPE>>, tensor<64x256xf32>
    () = "builtin.shadow_output" (%18) {output_name:"grad_output_0"} : (tensor<256xf32>) -> 
    () = "builtin.shadow_output" (%20) {output_name:"grad_output_1"} : (tensor<64x256xf32>) -> 
    () = "builtin.shadow_output" (%13) {output_name:"grad_output_2"} : (tensor<10xf32>) -> 
    () = "builtin.shadow_output" (%15) {output_name:"grad_output_3"} : (tensor<256x10xf32>) -> 
}
