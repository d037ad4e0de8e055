{
    (%0) = "pd_op.data" () {dtype:float32,name:"_jst.0.x.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"_jst.1.y.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%2) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:2} : () -> tensor<1xf32>
    (%3) = "pd_op.scale" (%0, %2) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%4) = "pd_op.share_data_" (%3) {stop_gradient:[true]} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    (%5) = "pd_op.add" (%3, %1) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%6) = "pd_op.exp" (%5) {stop_gradient:[false]} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%4) {output_name:"output_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%6) {output_name:"output_1"} : (tensor<2x4xf32>) -> 
    (%7) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%8) = "pd_op.full_like" (%6, %7) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (<<NULL VALUE>>) {output_name:"grad_input_0"} : (<<NULL TYPE>>) -> 
    () = "builtin.shadow_output" (%8) {output_name:"grad_input_1"} : (tensor<2x4xf32>) -> 
    (%9) = "pd_op.exp_grad" (%6, %8) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%10, %11) = "pd_op.add_grad" (%3, %1, %9) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<2x4xf32>
    (%12) = "pd_op.scale" (%10, %2) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%12) {output_name:"grad_output_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%11) {output_name:"grad_output_1"} : (tensor<2x4xf32>) -> 
}
