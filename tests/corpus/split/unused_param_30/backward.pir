{
    ^kw:
        %kwarg_middle_0 {}
        %kwarg_output_grad_0 {}
        %kwarg_linear_4.w_0 {}
        %kwarg_linear_4.b_0 {}
        %kwarg__jst.0.x.0 {}
    (%0, %1) = "pd_op.add_grad" (%kwarg_middle_0, %kwarg_linear_4.b_0, %kwarg_output_grad_0) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<4xf32>
    (%2, %3) = "pd_op.matmul_grad" (%kwarg__jst.0.x.0, %kwarg_linear_4.w_0, %0) {stop_gradient:[false,false],transpose_x:false,transpose_y:false} : (tensor<2x4xf32>, tensor<4x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<4x4xf32>
    () = "builtin.shadow_output" (%2) {output_name:"input_grad_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%1) {output_name:"param_grad_0"} : (tensor<4xf32>) -> 
    () = "builtin.shadow_output" (%3) {output_name:"param_grad_1"} : (tensor<4x4xf32>) -> 
}
