{
    (%0) = "pd_op.data" () {dtype:float32,name:"_jst.0.x.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"_jst.1.y.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%2) = "pd_op.exp" (%0) {stop_gradient:[false]} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    (%3) = "pd_op.multiply" (%2, %1) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%0) {output_name:"_jst.0.x.0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%3) {output_name:"output_1"} : (tensor<2x4xf32>) -> 
    (%4) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%5) = "pd_op.full_like" (%0, %4) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%6) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%7) = "pd_op.full_like" (%3, %6) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%5) {output_name:"grad_input_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%7) {output_name:"grad_input_1"} : (tensor<2x4xf32>) -> 
    (%8, %9) = "pd_op.multiply_grad" (%2, %1, %7) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<2x4xf32>
    (%10) = "pd_op.exp_grad" (%2, %8) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%11) = "builtin.combine" (%5, %10) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> vec[tensor<2x4xf32>,tensor<2x4xf32>]
    (%12) = "pd_op.add_n" (%11) {stop_gradient:[false]} : (vec[tensor<2x4xf32>,tensor<2x4xf32>]) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%12) {output_name:"grad_output_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%9) {output_name:"grad_output_1"} : (tensor<2x4xf32>) -> 
}
