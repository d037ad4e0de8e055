{
    (%0) = "pd_op.data" () {dtype:float32,name:"_jst.0.x.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%0) {output_name:"_jst.0.x.0"} : (tensor<2x4xf32>) -> 
    (%1) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%2) = "pd_op.full_like" (%0, %1) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%2) {output_name:"grad_input_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%2) {output_name:"grad_input_0"} : (tensor<2x4xf32>) -> 
}
