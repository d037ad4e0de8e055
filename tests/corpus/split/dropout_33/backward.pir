{
    ^kw:
        %kwarg_output_grad_0 {}
        %kwarg_middle_2 {}
        %kwarg_middle_3 {}
        %kwarg_middle_1 {}
        %kwarg_middle_0 {}
    (%0) = "pd_op.reshape_grad" (%kwarg_middle_2, %kwarg_output_grad_0) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<8xf32>) -> tensor<2x4xf32>
    (%1) = "pd_op.dropout_grad" (%kwarg_middle_3, %0, %kwarg_middle_1) {is_test:false,mode:"upscale_in_train",stop_gradient:[false]} : (tensor<2x4xu8>, tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%2) = "pd_op.scale" (%1, %kwarg_middle_0) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%2) {output_name:"input_grad_0"} : (tensor<2x4xf32>) -> 
}
