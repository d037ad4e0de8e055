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
    () = "builtin.shadow_output" (%8) {output_name:"output_0"} : (tensor<2x4xf32>) -> 
    (%22) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%23) = "pd_op.full_like" (%8, %22) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%23) {output_name:"grad_input_0"} : (tensor<2x4xf32>) -> 
    (%24) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xf32>
    (%25) = "pd_op.full_like" (%0, %24) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%26) = "cf.has_elements" (%stack_1) {stop_gradient:[true]} : (cf.stack) -> tensor<1xb>
    (%27, %28) = "pd_op.while" (cond=%26, inputs=%23, %25) { 
    ^%arg_2 {stop_gradient:false}, %arg_3 {stop_gradient:false}
        (%29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39) = "cf.tuple_pop" (%outlet_1) {stop_gradient:[false,true,true,false,true,true,false,true,true,true,true]} : (cf.outlet) -> tensor<2x4xf32>, tensor<1xf32>, tensor<0xi64>, tensor<f32>, tensor<f32>, tensor<b>, tensor<2x4xf32>, tensor<1xf32>, tensor<1xf32>, tensor<f32>, tensor<1xb>
        (%40, %41) = "pd_op.if" (%34) {stop_gradient:[false,false]} -> tensor<2x4xf32>, tensor<2x4xf32> {
            (%42, %43) = "cf.tuple_pop" (%outlet_0) {stop_gradient:[false,false]} : (cf.outlet) -> tensor<2x4xf32>, tensor<2x4xf32>
            (%44, %45) = "pd_op.multiply_grad" (%42, %0, %23) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<2x4xf32>
            (%46) = "pd_op.tanh_grad" (%42, %44) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
            (%47) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xf32>
            (%48) = "pd_op.full_like" (%29, %47) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
            (%49) = "builtin.combine" (%25, %45) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> vec[tensor<2x4xf32>,tensor<2x4xf32>]
            (%50) = "pd_op.add_n" (%49) {stop_gradient:[false]} : (vec[tensor<2x4xf32>,tensor<2x4xf32>]) -> tensor<2x4xf32>
            () = "cf.yield" (%48, %50) {} : (tensor<2x4xf32>, tensor<2x4xf32>) -> 
        } else {
            (%51, %52) = "pd_op.multiply_grad" (%29, %29, %23) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<2x4xf32>
            (%53) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xf32>
            (%54) = "pd_op.full_like" (%29, %53) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
            () = "cf.yield" (%54, %25) {} : (tensor<2x4xf32>, tensor<2x4xf32>) -> 
        }
        (%55) = "cf.has_elements" (%stack_1) {stop_gradient:[true]} : (cf.stack) -> tensor<1xb>
        () = "cf.yield" (%55, %40, %41) {} : (tensor<1xb>, tensor<2x4xf32>, tensor<2x4xf32>) -> 
    }
    (%56) = "pd_op.scale" (%27, %2) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%57) = "builtin.combine" (%28, %56) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> vec[tensor<2x4xf32>,tensor<2x4xf32>]
    (%58) = "pd_op.add_n" (%57) {stop_gradient:[false]} : (vec[tensor<2x4xf32>,tensor<2x4xf32>]) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%58) {output_name:"grad_output_0"} : (tensor<2x4xf32>) -> 
}
