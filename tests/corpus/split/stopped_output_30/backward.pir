{
    ^kw:
        %kwarg_output_grad_2 {}
        %kwarg_output_grad_1 {}
        %kwarg_middle_1 {}
        %kwarg_middle_0 {}
        %kwarg__jst.1.y.0 {}
        %kwarg__jst.0.x.0 {}
    (%0, %1) = "pd_op.multiply_grad" (%kwarg_middle_0, %kwarg__jst.1.y.0, %kwarg_output_grad_1) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<2x4xf32>
    (%2) = "pd_op.scale" (%kwarg_output_grad_2, %kwarg_middle_1) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%3) = "pd_op.sin_grad" (%kwarg__jst.0.x.0, %0) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%4) = "builtin.combine" (%1, %2) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> vec[tensor<2x4xf32>,tensor<2x4xf32>]
    (%5) = "pd_op.add_n" (%4) {stop_gradient:[false]} : (vec[tensor<2x4xf32>,tensor<2x4xf32>]) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%3) {output_name:"input_grad_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%5) {output_name:"input_grad_1"} : (tensor<2x4xf32>) -> 
}
