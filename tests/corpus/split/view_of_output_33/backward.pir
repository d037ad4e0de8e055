{
    ^kw:
        %kwarg_output_grad_1 {}
        %kwarg_middle_1 {}
        %kwarg_middle_0 {}
        %kwarg__jst.1.y.0 {}
        %kwarg_output_1 {}
    (%0) = "pd_op.exp_grad" (%kwarg_output_1, %kwarg_output_grad_1) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%1, %2) = "pd_op.add_grad" (%kwarg_middle_1, %kwarg__jst.1.y.0, %0) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<2x4xf32>
    (%3) = "pd_op.scale" (%1, %kwarg_middle_0) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%3) {output_name:"input_grad_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%2) {output_name:"input_grad_1"} : (tensor<2x4xf32>) -> 
}
