{
    (%0) = "pd_op.data" () {dtype:float32,name:"_jst.0.x.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"_jst.1.y.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%2) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:2} : () -> tensor<1xf32>
    (%3) = "pd_op.scale" (%0, %2) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%4) = "pd_op.add" (%3, %1) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%5) = "pd_op.exp" (%4) {stop_gradient:[false]} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    (%6) = "pd_op.share_data_" (%3) {stop_gradient:[true]} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    (%7) = "pd_op.multiply" (%5, %6) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%2) {output_name:"middle_0"} : (tensor<1xf32>) -> 
    () = "builtin.shadow_output" (%3) {output_name:"middle_1"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%5) {output_name:"middle_2"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%6) {output_name:"middle_3"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%7) {output_name:"output_0"} : (tensor<2x4xf32>) -> 
}
