{
    (%0) = "pd_op.data" () {dtype:float32,name:"_jst.0.x.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"_jst.1.y.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%2) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:2} : () -> tensor<1xf32>
    (%3) = "pd_op.scale" (%0, %2) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%4) = "pd_op.add" (%3, %1) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%5) = "pd_op.exp" (%4) {stop_gradient:[false]} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    (%6) = "pd_op.share_data_" (%3) {stop_gradient:[true]} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    (%7) = "pd_op.multiply" (%5, %6) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%7) {output_name:"output_0"} : (tensor<2x4xf32>) -> 
    (%8) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%9) = "pd_op.full_like" (%7, %8) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%9) {output_name:"grad_input_0"} : (tensor<2x4xf32>) -> 
    (%10, %11) = "pd_op.multiply_grad" (%5, %6, %9) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, <<NULL TYPE>>
    (%12) = "pd_op.exp_grad" (%5, %10) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%13, %14) = "pd_op.add_grad" (%3, %1, %12) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<2x4xf32>
    (%15) = "pd_op.scale" (%13, %2) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%15) {output_name:"grad_output_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%14) {output_name:"grad_output_1"} : (tensor<2x4xf32>) -> 
}
