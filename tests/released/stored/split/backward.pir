{
    ^kw:
        %kwarg_x {}
        %kwarg_label {}
        %kwarg_linear_0.w_0 {}
        %kwarg_linear_0.b_0 {}
        %kwarg_linear_1.w_0 {}
        %kwarg_linear_1.b_0 {}
        %kwarg_middle_0 {}
        %kwarg_middle_1 {}
        %kwarg_middle_2 {}
        %kwarg_middle_3 {}
        %kwarg_middle_4 {}
        %kwarg_middle_5 {}
        %kwarg_middle_6 {}
        %kwarg_middle_7 {}
        %kwarg_middle_8 {}
        %kwarg_output_grad_0 {}
    (%0) = "pd_op.mean_grad" (%kwarg_middle_7, %kwarg_output_grad_0, %kwarg_middle_8) {keepdim:false,reduce_all:false,stop_gradient:[true]} : (tensor<2x1xf32>, tensor<f32>, tensor<0xi64>) -> tensor<2x1xf32>
    (%1) = "pd_op.cross_entropy_with_softmax_grad" (%kwarg_label, %kwarg_middle_6, %0) {axis:-1,ignore_index:-100,numeric_stable_mode:true,soft_label:false,stop_gradient:[true],use_softmax:true} : (tensor<2x1xi64>, tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
    (%2, %3) = "pd_op.add_grad" (%kwarg_middle_5, %kwarg_linear_1.b_0, %1) {axis:-1,stop_gradient:[true,true]} : (tensor<2x4xf32>, tensor<4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<4xf32>
    (%4, %5) = "pd_op.matmul_grad" (%kwarg_middle_3, %kwarg_linear_1.w_0, %2) {stop_gradient:[true,true],transpose_x:false,transpose_y:false} : (tensor<2x16xf32>, tensor<16x4xf32>, tensor<2x4xf32>) -> tensor<2x16xf32>, tensor<16x4xf32>
    (%6) = "pd_op.dropout_grad" (%kwarg_middle_4, %4, %kwarg_middle_2) {is_test:false,mode:"upscale_in_train",stop_gradient:[true]} : (tensor<2x16xu8>, tensor<2x16xf32>, tensor<1xf32>) -> tensor<2x16xf32>
    (%7) = "pd_op.relu_grad" (%kwarg_middle_1, %6) {stop_gradient:[true]} : (tensor<2x16xf32>, tensor<2x16xf32>) -> tensor<2x16xf32>
    (%8, %9) = "pd_op.add_grad" (%kwarg_middle_0, %kwarg_linear_0.b_0, %7) {axis:-1,stop_gradient:[true,true]} : (tensor<2x16xf32>, tensor<16xf32>, tensor<2x16xf32>) -> tensor<2x16xf32>, tensor<16xf32>
    (%10, %11) = "pd_op.matmul_grad" (%kwarg_x, %kwarg_linear_0.w_0, %8) {stop_gradient:[true,true],transpose_x:false,transpose_y:false} : (tensor<2x8xf32>, tensor<8x16xf32>, tensor<2x16xf32>) -> <<NULL TYPE>>, tensor<8x16xf32>
    () = "builtin.shadow_output" (%11) {output_name:"param_grad_0"} : (tensor<8x16xf32>) -> 
    () = "builtin.shadow_output" (%9) {output_name:"param_grad_1"} : (tensor<16xf32>) -> 
    () = "builtin.shadow_output" (%5) {output_name:"param_grad_2"} : (tensor<16x4xf32>) -> 
    () = "builtin.shadow_output" (%3) {output_name:"param_grad_3"} : (tensor<4xf32>) -> 
}
