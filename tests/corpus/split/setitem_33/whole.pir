{
    (%0) = "pd_op.data" () {dtype:float32,name:"_jst.0.x.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"_jst.1.y.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%2) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:2} : () -> tensor<1xf32>
    (%3) = "pd_op.scale" (%0, %2) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%4) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[1]} : () -> tensor<1xi64>
    (%5) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[2]} : () -> tensor<1xi64>
    (%6) = "pd_op.slice" (%1, %4, %5) {axes:[0],decrease_axis:[0],infer_flags:[1],stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<4xf32>
    (%7) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[0]} : () -> tensor<1xi64>
    (%8) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[1]} : () -> tensor<1xi64>
    (%9) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[1]} : () -> tensor<1xi64>
    (%10) = "pd_op.set_value_with_tensor_" (%3, %6, %7, %8, %9) {axes:[0],decrease_axes:[0],none_axes:[],stop_gradient:[false]} : (tensor<2x4xf32>, tensor<4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x4xf32>
    (%11) = "pd_op.tanh" (%10) {stop_gradient:[false]} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%11) {output_name:"output_0"} : (tensor<2x4xf32>) -> 
    (%12) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%13) = "pd_op.full_like" (%11, %12) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%13) {output_name:"grad_input_0"} : (tensor<2x4xf32>) -> 
    (%14) = "pd_op.tanh_grad" (%11, %13) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%15, %16) = "pd_op.set_value_with_tensor_grad" (%6, %14, %7, %8, %9) {axes:[0],decrease_axes:[0],none_axes:[],stop_gradient:[false,false]} : (tensor<4xf32>, tensor<2x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x4xf32>, tensor<4xf32>
    (%17) = "pd_op.scale" (%15, %2) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%18) = "pd_op.slice_grad" (%1, %16, %4, %5) {axes:[0],decrease_axis:[0],infer_flags:[1],stop_gradient:[false]} : (tensor<2x4xf32>, tensor<4xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%17) {output_name:"grad_output_0"} : (tensor<2x4xf32>) -> 
    () = "builtin.shadow_output" (%18) {output_name:"grad_output_1"} : (tensor<2x4xf32>) -> 
}
