{
    (%0) = "pd_op.data" () {dtype:float32,name:"_jst.0.x.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"_jst.1.y.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%2) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:2} : () -> tensor<1xf32>
    (%3) = "pd_op.scale" (%0, %2) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%4) = "pd_op.exp" (%1) {stop_gradient:[false]} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    (%5) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%6) = "pd_op.scale" (%1, %5) {bias:1,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%7) = "pd_op.full" () {dtype:int32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xi32>
    (%8) = "builtin.combine" (%3, %4, %6) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> vec[tensor<2x4xf32>,tensor<2x4xf32>,tensor<2x4xf32>]
    (%9) = "pd_op.concat" (%8, %7) {stop_gradient:[false]} : (vec[tensor<2x4xf32>,tensor<2x4xf32>,tensor<2x4xf32>], tensor<1xi32>) -> tensor<6x4xf32>
    (%10) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[]} : () -> tensor<0xi64>
    (%11) = "pd_op.sum" (%9, %10) {dtype:Undefined,keepdim:false,stop_gradient:[false]} : (tensor<6x4xf32>, tensor<0xi64>) -> tensor<f32>
    () = "builtin.shadow_output" (%2) {output_name:"middle_0"} : (tensor<1xf32>) -> 
    () = "builtin.shadow_output" (%3) {output_name:"middle_1"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%4) {output_name:"middle_2"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%5) {output_name:"middle_3"} : (tensor<1xf32>) -> 
    () = "builtin.shadow_output" (%6) {output_name:"middle_4"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%7) {output_name:"middle_5"} : (tensor<1xi32>) -> 
    () = "builtin.shadow_output" (%9) {output_name:"middle_6"} : (tensor<6x4xf32>) -> 
    () = "builtin.shadow_output" (%10) {output_name:"middle_7"} : (tensor<0xi64>) -> 
    () = "builtin.shadow_output" (%11) {output_name:"output_0"} : (tensor<f32>) -> 
}
