{
    (%stack_0, %inlet_0, %outlet_0) = "cf.stack_create" () {} : () -> cf.stack, cf.inlet, cf.outlet
    (%0) = "pd_op.data" () {dtype:float32,name:"_jst.0.x.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"_jst.1.y.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%2) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[]} : () -> tensor<0xi64>
    (%3) = "pd_op.sum" (%0, %2) {dtype:Undefined,keepdim:false,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<0xi64>) -> tensor<f32>
    (%4) = "pd_op.full" () {dtype:float32,place:Place(undefined:0),shape:[],stop_gradient:[true],value:1} : () -> tensor<f32>
    (%5) = "pd_op.greater_than" (%3, %4) {stop_gradient:[true]} : (tensor<f32>, tensor<f32>) -> tensor<b>
    (%6) = "pd_op.if" (%5) {stop_gradient:[false]} -> tensor<2x4xf32> {
        (%7) = "pd_op.sin" (%0) {stop_gradient:[false]} : (tensor<2x4xf32>) -> tensor<2x4xf32>
        (%8) = "pd_op.add" (%7, %1) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
        () = "cf.tuple_push" (%inlet_0, %7, %8) {} : (cf.inlet, tensor<2x4xf32>, tensor<2x4xf32>) -> 
        () = "cf.yield" (%8) {} : (tensor<2x4xf32>) -> 
    } else {
        () = "cf.yield" (%0) {} : (tensor<2x4xf32>) -> 
    }
    (%9) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:2} : () -> tensor<1xf32>
    (%10) = "pd_op.scale" (%6, %9) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%outlet_0) {output_name:"middle_0"} : (cf.outlet) -> 
    () = "builtin.shadow_output" (%5) {output_name:"middle_1"} : (tensor<b>) -> 
    () = "builtin.shadow_output" (%9) {output_name:"middle_2"} : (tensor<1xf32>) -> 
    () = "builtin.shadow_output" (%10) {output_name:"output_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%1) {output_name:"_jst.1.y.0"} : (tensor<2x4xf32>) -> 
}
