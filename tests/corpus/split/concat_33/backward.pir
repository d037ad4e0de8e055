{
    ^kw:
        %kwarg_output_grad_0 {}
        %kwarg_middle_6 {}
        %kwarg_middle_5 {}
        %kwarg_middle_4 {}
        %kwarg_middle_2 {}
        %kwarg_middle_7 {}
        %kwarg_middle_3 {}
        %kwarg_middle_1 {}
        %kwarg_middle_0 {}
    (%0) = "pd_op.sum_grad" (%kwarg_middle_6, %kwarg_output_grad_0, %kwarg_middle_7) {keepdim:false,reduce_all:false,stop_gradient:[false]} : (tensor<6x4xf32>, tensor<f32>, tensor<0xi64>) -> tensor<6x4xf32>
    (%1) = "builtin.combine" (%kwarg_middle_1, %kwarg_middle_2, %kwarg_middle_4) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> vec[tensor<2x4xf32>,tensor<2x4xf32>,tensor<2x4xf32>]
    (%2) = "pd_op.concat_grad" (%1, %0, %kwarg_middle_5) {stop_gradient:[false]} : (vec[tensor<2x4xf32>,tensor<2x4xf32>,tensor<2x4xf32>], tensor<6x4xf32>, tensor<1xi32>) -> vec[tensor<2x4xf32>,tensor<2x4xf32>,tensor<2x4xf32>]
    (%3, %4, %5) = "builtin.split" (%2) {stop_gradient:[false,false,false]} : (vec[tensor<2x4xf32>,tensor<2x4xf32>,tensor<2x4xf32>]) -> tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>
    (%6) = "pd_op.scale" (%3, %kwarg_middle_0) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%7) = "pd_op.exp_grad" (%kwarg_middle_2, %4) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%8) = "pd_op.scale" (%5, %kwarg_middle_3) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%9) = "builtin.combine" (%7, %8) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> vec[tensor<2x4xf32>,tensor<2x4xf32>]
    (%10) = "pd_op.add_n" (%9) {stop_gradient:[false]} : (vec[tensor<2x4xf32>,tensor<2x4xf32>]) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%6) {output_name:"input_grad_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%10) {output_name:"input_grad_1"} : (tensor<2x4xf32>) -> 
}
