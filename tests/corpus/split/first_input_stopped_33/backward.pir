{
    ^kw:
        %kwarg_output_grad_0 {}
        %kwarg__jst.1.y.0 {}
        %kwarg__jst.0.x.0 {}
    (%0, %1) = "pd_op.multiply_grad" (%kwarg__jst.0.x.0, %kwarg__jst.1.y.0, %kwarg_output_grad_0) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> <<NULL TYPE>>, tensor<2x4xf32>
    () = "builtin.shadow_output" (%1) {output_name:"input_grad_1"} : (tensor<2x4xf32>) -> 
}
