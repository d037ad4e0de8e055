{
    ^kw:
        %kwarg_output_grad_0 {}
        %kwarg_middle_2 {}
        %kwarg_middle_3 {}
        %kwarg_middle_1 {}
        %kwarg_middle_0 {}
        %kwarg__jst.1.y.0 {}
    (%0, %1) = "pd_op.multiply_grad" (%kwarg_middle_2, %kwarg_middle_3, %kwarg_output_grad_0) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, <<NULL TYPE>>
    (%2) = "pd_op.exp_grad" (%kwarg_middle_2, %0) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%3, %4) = "pd_op.add_grad" (%kwarg_middle_1, %kwarg__jst.1.y.0, %2) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<2x4xf32>
    (%5) = "pd_op.scale" (%3, %kwarg_middle_0) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%5) {output_name:"input_grad_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%4) {output_name:"input_grad_1"} : (tensor<2x4xf32>) -> 
}
