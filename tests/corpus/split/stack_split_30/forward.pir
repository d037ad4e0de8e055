{
    (%0) = "pd_op.data" () {dtype:float32,name:"_jst.0.x.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%1) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:3} : () -> tensor<1xf32>
    (%2) = "pd_op.scale" (%0, %1) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%3) = "pd_op.full" () {dtype:int32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xi32>
    (%4) = "pd_op.split_with_num" (%2, %3) {num:2,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xi32>) -> vec[tensor<2x2xf32>,tensor<2x2xf32>]
    (%5, %6) = "builtin.split" (%4) {stop_gradient:[false,false]} : (vec[tensor<2x2xf32>,tensor<2x2xf32>]) -> tensor<2x2xf32>, tensor<2x2xf32>
    (%7) = "pd_op.multiply" (%5, %6) {stop_gradient:[false]} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    (%8) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%9) = "pd_op.scale" (%6, %8) {bias:1,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x2xf32>, tensor<1xf32>) -> tensor<2x2xf32>
    (%10) = "builtin.combine" (%7, %9) {stop_gradient:[false]} : (tensor<2x2xf32>, tensor<2x2xf32>) -> vec[tensor<2x2xf32>,tensor<2x2xf32>]
    (%11) = "pd_op.stack" (%10) {axis:0,stop_gradient:[false]} : (vec[tensor<2x2xf32>,tensor<2x2xf32>]) -> tensor<2x2x2xf32>
    () = "builtin.shadow_output" (%1) {output_name:"middle_0"} : (tensor<1xf32>) -> 
    () = "builtin.shadow_output" (%3) {output_name:"middle_1"} : (tensor<1xi32>) -> 
    () = "builtin.shadow_output" (%6) {output_name:"middle_2"} : (tensor<2x2xf32>) -> 
    () = "builtin.shadow_output" (%7) {output_name:"middle_3"} : (tensor<2x2xf32>) -> 
    () = "builtin.shadow_output" (%8) {output_name:"middle_4"} : (tensor<1xf32>) -> 
    () = "builtin.shadow_output" (%9) {output_name:"middle_5"} : (tensor<2x2xf32>) -> 
    () = "builtin.shadow_output" (%11) {output_name:"output_0"} : (tensor<2x2x2xf32>) -> 
    () = "builtin.shadow_output" (%5) {output_name:"output_1"} : (tensor<2x2xf32>) -> 
}
