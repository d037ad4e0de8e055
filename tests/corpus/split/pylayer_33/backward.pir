{
    ^kw:
        %kwarg_output_grad_0 {}
        %kwarg_middle_2 {}
        %kwarg_middle_1 {}
        %kwarg_middle_0 {}
    (%0) = "pd_op.scale" (%kwarg_output_grad_0, %kwarg_middle_2) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%1) = "pd_op.pylayer" (%0) {backward_function_id:-1,stop_gradient:[false]} -> tensor<2x4xf32> {
        (%2) = "cf.tuple_pop" (%kwarg_middle_0) {} : (cf.outlet) -> tensor<2x4xf32>
        (%3) = "pd_op.multiply" (%2, %2) {stop_gradient:[true]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
        (%4) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:-1} : () -> tensor<1xf32>
        (%5) = "pd_op.scale" (%3, %4) {bias:1,bias_after_scale:true,stop_gradient:[true]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
        (%6) = "pd_op.multiply" (%0, %5) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
        () = "cf.yield" (%6) {} : (tensor<2x4xf32>) -> 
    }
    (%7) = "pd_op.scale" (%1, %kwarg_middle_1) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%7) {output_name:"input_grad_0"} : (tensor<2x4xf32>) -> 
}
