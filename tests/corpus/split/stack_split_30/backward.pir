{
    ^kw:
        %kwarg_output_grad_1 {}
        %kwarg_output_grad_0 {}
        %kwarg_middle_5 {}
        %kwarg_middle_4 {}
        %kwarg_middle_2 {}
        %kwarg_middle_3 {}
        %kwarg_middle_1 {}
        %kwarg_middle_0 {}
        %kwarg_output_1 {}
    (%0) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xf32>
    (%1) = "pd_op.full_like" (%kwarg_middle_2, %0) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x2xf32>, tensor<1xf32>) -> tensor<2x2xf32>
    (%2) = "builtin.combine" (%kwarg_middle_3, %kwarg_middle_5) {stop_gradient:[false]} : (tensor<2x2xf32>, tensor<2x2xf32>) -> vec[tensor<2x2xf32>,tensor<2x2xf32>]
    (%3) = "pd_op.stack_grad" (%2, %kwarg_output_grad_0) {axis:0,stop_gradient:[false]} : (vec[tensor<2x2xf32>,tensor<2x2xf32>], tensor<2x2x2xf32>) -> vec[tensor<2x2xf32>,tensor<2x2xf32>]
    (%4, %5) = "builtin.split" (%3) {stop_gradient:[false,false]} : (vec[tensor<2x2xf32>,tensor<2x2xf32>]) -> tensor<2x2xf32>, tensor<2x2xf32>
    (%6, %7) = "pd_op.multiply_grad" (%kwarg_output_1, %kwarg_middle_2, %4) {axis:-1,stop_gradient:[false,false]} : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>, tensor<2x2xf32>
    (%8) = "pd_op.scale" (%5, %kwarg_middle_4) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x2xf32>, tensor<1xf32>) -> tensor<2x2xf32>
    (%9) = "builtin.combine" (%kwarg_output_grad_1, %6) {stop_gradient:[false]} : (tensor<2x2xf32>, tensor<2x2xf32>) -> vec[tensor<2x2xf32>,tensor<2x2xf32>]
    (%10) = "pd_op.add_n" (%9) {stop_gradient:[false]} : (vec[tensor<2x2xf32>,tensor<2x2xf32>]) -> tensor<2x2xf32>
    (%11) = "builtin.combine" (%1, %7, %8) {stop_gradient:[false]} : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>) -> vec[tensor<2x2xf32>,tensor<2x2xf32>,tensor<2x2xf32>]
    (%12) = "pd_op.add_n" (%11) {stop_gradient:[false]} : (vec[tensor<2x2xf32>,tensor<2x2xf32>,tensor<2x2xf32>]) -> tensor<2x2xf32>
    (%13) = "builtin.combine" (%10, %12) {stop_gradient:[false]} : (tensor<2x2xf32>, tensor<2x2xf32>) -> vec[tensor<2x2xf32>,tensor<2x2xf32>]
    (%14) = "pd_op.concat" (%13, %kwarg_middle_1) {stop_gradient:[false]} : (vec[tensor<2x2xf32>,tensor<2x2xf32>], tensor<1xi32>) -> tensor<2x4xf32>
    (%15) = "pd_op.scale" (%14, %kwarg_middle_0) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%15) {output_name:"input_grad_0"} : (tensor<2x4xf32>) -> 
}
