{
    ^kw:
        %kwarg_output_grad_0 {}
        %kwarg_middle_2 {}
        %kwarg_middle_3 {}
        %kwarg_middle_1 {}
        %kwarg_middle_0 {}
        %kwarg__jst.0.x.0 {}
    (%0) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xf32>
    (%1) = "pd_op.full_like" (%kwarg__jst.0.x.0, %0) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%2) = "cf.has_elements" (%kwarg_middle_1) {stop_gradient:[true]} : (cf.stack) -> tensor<1xb>
    (%3, %4) = "pd_op.while" (cond=%2, inputs=%kwarg_output_grad_0, %1) { 
    ^%arg_0 {stop_gradient:false}, %arg_1 {stop_gradient:false}
        (%5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15) = "cf.tuple_pop" (%kwarg_middle_2) {stop_gradient:[false,true,true,false,true,true,false,true,true,true,true]} : (cf.outlet) -> tensor<2x4xf32>, tensor<1xf32>, tensor<0xi64>, tensor<f32>, tensor<f32>, tensor<b>, tensor<2x4xf32>, tensor<1xf32>, tensor<1xf32>, tensor<f32>, tensor<1xb>
        (%16, %17) = "pd_op.if" (%10) {stop_gradient:[false,false]} -> tensor<2x4xf32>, tensor<2x4xf32> {
            (%18, %19) = "cf.tuple_pop" (%kwarg_middle_0) {stop_gradient:[false,false]} : (cf.outlet) -> tensor<2x4xf32>, tensor<2x4xf32>
            (%20, %21) = "pd_op.multiply_grad" (%18, %kwarg__jst.0.x.0, %kwarg_output_grad_0) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<2x4xf32>
            (%22) = "pd_op.tanh_grad" (%18, %20) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
            (%23) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xf32>
            (%24) = "pd_op.full_like" (%5, %23) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
            (%25) = "builtin.combine" (%1, %21) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> vec[tensor<2x4xf32>,tensor<2x4xf32>]
            (%26) = "pd_op.add_n" (%25) {stop_gradient:[false]} : (vec[tensor<2x4xf32>,tensor<2x4xf32>]) -> tensor<2x4xf32>
            () = "cf.yield" (%24, %26) {} : (tensor<2x4xf32>, tensor<2x4xf32>) -> 
        } else {
            (%27, %28) = "pd_op.multiply_grad" (%5, %5, %kwarg_output_grad_0) {axis:-1,stop_gradient:[false,false]} : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>, tensor<2x4xf32>
            (%29) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xf32>
            (%30) = "pd_op.full_like" (%5, %29) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
            () = "cf.yield" (%30, %1) {} : (tensor<2x4xf32>, tensor<2x4xf32>) -> 
        }
        (%31) = "cf.has_elements" (%kwarg_middle_1) {stop_gradient:[true]} : (cf.stack) -> tensor<1xb>
        () = "cf.yield" (%31, %16, %17) {} : (tensor<1xb>, tensor<2x4xf32>, tensor<2x4xf32>) -> 
    }
    (%32) = "pd_op.scale" (%3, %kwarg_middle_3) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%33) = "builtin.combine" (%4, %32) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> vec[tensor<2x4xf32>,tensor<2x4xf32>]
    (%34) = "pd_op.add_n" (%33) {stop_gradient:[false]} : (vec[tensor<2x4xf32>,tensor<2x4xf32>]) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%34) {output_name:"input_grad_0"} : (tensor<2x4xf32>) -> 
}
