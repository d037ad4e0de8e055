{
    (%stack_0, %inlet_0, %outlet_0) = "cf.stack_create" () {} : () -> cf.stack, cf.inlet, cf.outlet
    (%stack_1, %inlet_1, %outlet_1) = "cf.stack_create" () {} : () -> cf.stack, cf.inlet, cf.outlet
    (%0) = "pd_op.data" () {dtype:float32,name:"_jst.0.x.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%1) = "pd_op.full" () {dtype:float32,place:Place(undefined:0),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xf32>
    (%2) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%3) = "pd_op.scale" (%0, %2) {bias:1,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%4) = "pd_op.full" () {dtype:float32,place:Place(undefined:0),shape:[],stop_gradient:[true],value:3} : () -> tensor<f32>
    (%5) = "pd_op.less_than" (%1, %4) {stop_gradient:[true]} : (tensor<1xf32>, tensor<f32>) -> tensor<1xb>
    (%6) = "pd_op.full" () {dtype:float32,place:Place(undefined:0),shape:[],stop_gradient:[true],value:3} : () -> tensor<f32>
    (%7) = "pd_op.less_than" (%1, %6) {stop_gradient:[true]} : (tensor<1xf32>, tensor<f32>) -> tensor<1xb>
    (%8, %9) = "pd_op.while" (cond=%7, inputs=%3, %1) { 
    ^%arg_0 {stop_gradient:false}, %arg_1 {stop_gradient:true}
        (%10) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[]} : () -> tensor<0xi64>
        (%11) = "pd_op.mean" (%arg_0, %10) {keepdim:false,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<0xi64>) -> tensor<f32>
        (%12) = "pd_op.full" () {dtype:float32,place:Place(undefined:0),shape:[],stop_gradient:[true],value:1.5} : () -> tensor<f32>
        (%13) = "pd_op.greater_than" (%11, %12) {stop_gradient:[true]} : (tensor<f32>, tensor<f32>) -> tensor<b>
        (%14) = "pd_op.if" (%13) {stop_gradient:[false]} -> tensor<2x4xf32> {
            (%15) = "pd_op.tanh" (%arg_0) {stop_gradient:[false]} : (tensor<2x4xf32>) -> tensor<2x4xf32>
            (%16) = "pd_op.multiply" (%15, %0) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
            () = "cf.tuple_push" (%inlet_0, %15, %16) {} : (cf.inlet, tensor<2x4xf32>, tensor<2x4xf32>) -> 
            () = "cf.yield" (%16) {} : (tensor<2x4xf32>) -> 
        } else {
            (%17) = "pd_op.multiply" (%arg_0, %arg_0) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
            () = "cf.yield" (%17) {} : (tensor<2x4xf32>) -> 
        }
        (%18) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
        (%19) = "pd_op.scale" (%arg_1, %18) {bias:1,bias_after_scale:true,stop_gradient:[true]} : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
        (%20) = "pd_op.full" () {dtype:float32,place:Place(undefined:0),shape:[],stop_gradient:[true],value:3} : () -> tensor<f32>
        (%21) = "pd_op.less_than" (%19, %20) {stop_gradient:[true]} : (tensor<1xf32>, tensor<f32>) -> tensor<1xb>
        () = "cf.tuple_push" (%inlet_1, %arg_0, %arg_1, %10, %11, %12, %13, %14, %18, %19, %20, %21) {} : (cf.inlet, tensor<2x4xf32>, tensor<1xf32>, tensor<0xi64>, tensor<f32>, tensor<f32>, tensor<b>, tensor<2x4xf32>, tensor<1xf32>, tensor<1xf32>, tensor<f32>, tensor<1xb>) -> 
        () = "cf.yield" (%21, %14, %19) {} : (tensor<1xb>, tensor<2x4xf32>, tensor<1xf32>) -> 
    }
    () = "builtin.shadow_output" (%outlet_0) {output_name:"middle_0"} : (cf.outlet) -> 
    () = "builtin.shadow_output" (%stack_1) {output_name:"middle_1"} : (cf.stack) -> 
    () = "builtin.shadow_output" (%outlet_1) {output_name:"middle_2"} : (cf.outlet) -> 
    () = "builtin.shadow_output" (%2) {output_name:"middle_3"} : (tensor<1xf32>) -> 
    () = "builtin.shadow_output" (%8) {output_name:"output_0"} : (tensor<2x4xf32>) -> 
}
