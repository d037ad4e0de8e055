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
    () = "builtin.shadow_output" (%10) {output_name:"output_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%1) {output_name:"_jst.1.y.0"} : (tensor<2x4xf32>) -> 
    (%11) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%12) = "pd_op.full_like" (%10, %11) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%13) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%14) = "pd_op.full_like" (%1, %13) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%12) {output_name:"grad_input_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%14) {output_name:"grad_input_1"} : (tensor<2x4xf32>) -> 
    (%15) = "pd_op.scale" (%12, %9) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%16, %17) = "pd_op.if" (%5) {stop_gradient:[false,false]} -> tensor<2x4xf32>, tensor<2x4xf32> {
        (%18, %19) = "cf.tuple_pop" (%outlet_0) {stop_gradient:[false,false]} : (cf.outlet) -> tensor<2x4xf32>, tensor<2x4xf32>
        (%20, %21) = "pd_op.add_grad" (%18, %1, %15) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<2x4xf32>
        (%22) = "pd_op.sin_grad" (%0, %20) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
        (%23) = "builtin.combine" (%14, %21) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> vec[tensor<2x4xf32>,tensor<2x4xf32>]
        (%24) = "pd_op.add_n" (%23) {stop_gradient:[false]} : (vec[tensor<2x4xf32>,tensor<2x4xf32>]) -> tensor<2x4xf32>
        () = "cf.yield" (%22, %24) {} : (tensor<2x4xf32>, tensor<2x4xf32>) -> 
    } else {
        () = "cf.yield" (%15, %14) {} : (tensor<2x4xf32>, tensor<2x4xf32>) -> 
    }
    () = "builtin.shadow_output" (%16) {output_name:"grad_output_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%17) {output_name:"grad_output_1"} : (tensor<2x4xf32>) -> 
}
