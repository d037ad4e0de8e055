{
    ^kw:
        %kwarg_output_grad_1 {}
        %kwarg_output_grad_0 {}
        %kwarg_middle_0 {}
        %kwarg__jst.1.y.0 {}
    (%0, %1) = "pd_op.multiply_grad" (%kwarg_middle_0, %kwarg__jst.1.y.0, %kwarg_output_grad_1) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<2x4xf32>
    (%2) = "pd_op.exp_grad" (%kwarg_middle_0, %0) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%3) = "builtin.combine" (%kwarg_output_grad_0, %2) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> vec[tensor<2x4xf32>,tensor<2x4xf32>]
    (%4) = "pd_op.add_n" (%3) {stop_gradient:[false]} : (vec[tensor<2x4xf32>,tensor<2x4xf32>]) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%4) {output_name:"input_grad_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%1) {output_name:"input_grad_1"} : (tensor<2x4xf32>) -> 
}
