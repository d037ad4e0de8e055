{
    ^kw:
        %kwarg_output_grad_0 {}
        %kwarg_middle_6 {}
        %kwarg_middle_5 {}
        %kwarg_middle_4 {}
        %kwarg_middle_2 {}
        %kwarg_middle_3 {}
        %kwarg_middle_1 {}
        %kwarg_middle_0 {}
        %kwarg__jst.1.y.0 {}
        %kwarg_output_0 {}
    (%0) = "pd_op.tanh_grad" (%kwarg_output_0, %kwarg_output_grad_0) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%1, %2) = "pd_op.set_value_with_tensor_grad" (%kwarg_middle_3, %0, %kwarg_middle_4, %kwarg_middle_5, %kwarg_middle_6) {axes:[0],decrease_axes:[0],none_axes:[],stop_gradient:[false,false]} : (tensor<4xf32>, tensor<2x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x4xf32>, tensor<4xf32>
    (%3) = "pd_op.scale" (%1, %kwarg_middle_0) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%4) = "pd_op.slice_grad" (%kwarg__jst.1.y.0, %2, %kwarg_middle_1, %kwarg_middle_2) {axes:[0],decrease_axis:[0],infer_flags:[1],stop_gradient:[false]} : (tensor<2x4xf32>, tensor<4xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%3) {output_name:"input_grad_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%4) {output_name:"input_grad_1"} : (tensor<2x4xf32>) -> 
}
