{
    ^kw:
        %kwarg_output_grad_0 {}
        %kwarg_middle_2 {}
        %kwarg_middle_3 {}
        %kwarg_middle_1 {}
        %kwarg_middle_0 {}
        %kwarg_linear_1.w_0 {}
        %kwarg_linear_1.b_0 {}
        %kwarg_linear_0.b_0 {}
    (%0, %1) = "pd_op.add_grad" (%kwarg_middle_3, %kwarg_linear_1.b_0, %kwarg_output_grad_0) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<4xf32>
    (%2, %3) = "pd_op.matmul_grad" (%kwarg_middle_2, %kwarg_linear_1.w_0, %0) {stop_gradient:[false,false],transpose_x:false,transpose_y:false} : (tensor<2x4xf32>, tensor<4x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<4x4xf32>
    (%4) = "pd_op.gelu_grad" (%kwarg_middle_1, %2) {approximate:false,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%5, %6) = "pd_op.add_grad" (%kwarg_middle_0, %kwarg_linear_0.b_0, %4) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<4xf32>, tensor<2x4xf32>) -> <<NULL TYPE>>, tensor<4xf32>
    () = "builtin.shadow_output" (%6) {output_name:"param_grad_0"} : (tensor<4xf32>) -> 
    () = "builtin.shadow_output" (%1) {output_name:"param_grad_2"} : (tensor<4xf32>) -> 
    () = "builtin.shadow_output" (%3) {output_name:"param_grad_3"} : (tensor<4x4xf32>) -> 
}
