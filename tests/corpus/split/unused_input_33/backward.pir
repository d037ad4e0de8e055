{
    ^kw:
        %kwarg_output_grad_0 {}
        %kwarg_middle_0 {}
        %kwarg_output_0 {}
    (%0) = "pd_op.tanh_grad" (%kwarg_output_0, %kwarg_output_grad_0) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%1) = "pd_op.scale" (%0, %kwarg_middle_0) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%1) {output_name:"input_grad_0"} : (tensor<2x4xf32>) -> 
}
