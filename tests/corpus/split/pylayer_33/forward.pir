{
    (%stack_0, %inlet_0, %outlet_0) = "cf.stack_create" () {} : () -> cf.stack, cf.inlet, cf.outlet
    (%0) = "pd_op.data" () {dtype:float32,name:"_jst.0.x.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%1) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:2} : () -> tensor<1xf32>
    (%2) = "pd_op.scale" (%0, %1) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%3) = "pd_op.pylayer" (%2) {backward_function_id:1448,stop_gradient:[false]} -> tensor<2x4xf32> {
        (%4) = "pd_op.tanh" (%2) {stop_gradient:[false]} : (tensor<2x4xf32>) -> tensor<2x4xf32>
        () = "cf.tuple_push" (%inlet_0, %4) {} : (cf.inlet, tensor<2x4xf32>) -> 
        (%5) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:2} : () -> tensor<1xf32>
        (%6) = "pd_op.scale" (%4, %5) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
        () = "cf.yield" (%6) {} : (tensor<2x4xf32>) -> 
    }
    (%7) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%8) = "pd_op.scale" (%3, %7) {bias:1,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%outlet_0) {output_name:"middle_0"} : (cf.outlet) -> 
    () = "builtin.shadow_output" (%1) {output_name:"middle_1"} : (tensor<1xf32>) -> 
    () = "builtin.shadow_output" (%7) {output_name:"middle_2"} : (tensor<1xf32>) -> 
    () = "builtin.shadow_output" (%8) {output_name:"output_0"} : (tensor<2x4xf32>) -> 
}
