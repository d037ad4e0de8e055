{
    ^kw:
        %kwarg_output_grad_1 {}
        %kwarg_output_grad_0 {}
        %kwarg_middle_2 {}
        %kwarg_middle_1 {}
        %kwarg__jst.0.x.0 {}
        %kwarg_middle_0 {}
        %kwarg__jst.1.y.0 {}
    (%0) = "pd_op.scale" (%kwarg_output_grad_0, %kwarg_middle_2) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%1, %2) = "pd_op.if" (%kwarg_middle_1) {stop_gradient:[false,false]} -> tensor<2x4xf32>, tensor<2x4xf32> {
        (%3, %4) = "cf.tuple_pop" (%kwarg_middle_0) {stop_gradient:[false,false]} : (cf.outlet) -> tensor<2x4xf32>, tensor<2x4xf32>
        (%5, %6) = "pd_op.add_grad" (%3, %kwarg__jst.1.y.0, %0) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<2x4xf32>
        (%7) = "pd_op.sin_grad" (%kwarg__jst.0.x.0, %5) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
        (%8) = "builtin.combine" (%kwarg_output_grad_1, %6) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> vec[tensor<2x4xf32>,tensor<2x4xf32>]
        (%9) = "pd_op.add_n" (%8) {stop_gradient:[false]} : (vec[tensor<2x4xf32>,tensor<2x4xf32>]) -> tensor<2x4xf32>
        () = "cf.yield" (%7, %9) {} : (tensor<2x4xf32>, tensor<2x4xf32>) -> 
    } else {
        () = "cf.yield" (%0, %kwarg_output_grad_1) {} : (tensor<2x4xf32>, tensor<2x4xf32>) -> 
    }
    () = "builtin.shadow_output" (%1) {output_name:"input_grad_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%2) {output_name:"input_grad_1"} : (tensor<2x4xf32>) -> 
}
