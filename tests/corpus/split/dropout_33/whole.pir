{
    (%0) = "pd_op.data" () {dtype:float32,name:"_jst.0.x.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    (%1) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:2} : () -> tensor<1xf32>
    (%2) = "pd_op.scale" (%0, %1) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%3) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0.5} : () -> tensor<1xf32>
    (%4, %5) = "pd_op.dropout" (%2, <<NULL VALUE>>, %3) {fix_seed:false,is_test:false,mode:"upscale_in_train",seed:0,stop_gradient:[false,false]} : (tensor<2x4xf32>, <<NULL TYPE>>, tensor<1xf32>) -> tensor<2x4xf32>, tensor<2x4xu8>
    (%6) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[-1]} : () -> tensor<1xi64>
    (%7) = "pd_op.reshape" (%4, %6) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xi64>) -> tensor<8xf32>
    () = "builtin.shadow_output" (%7) {output_name:"output_0"} : (tensor<8xf32>) -> 
    (%8) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%9) = "pd_op.full_like" (%7, %8) {dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<8xf32>, tensor<1xf32>) -> tensor<8xf32>
    () = "builtin.shadow_output" (%9) {output_name:"grad_input_0"} : (tensor<8xf32>) -> 
    (%10) = "pd_op.reshape_grad" (%4, %9) {stop_gradient:[false]} : (tensor<2x4xf32>, tensor<8xf32>) -> tensor<2x4xf32>
    (%11) = "pd_op.dropout_grad" (%5, %10, %3) {is_test:false,mode:"upscale_in_train",stop_gradient:[false]} : (tensor<2x4xu8>, tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%12) = "pd_op.scale" (%11, %1) {bias:0,bias_after_scale:true,stop_gradient:[false]} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%12) {output_name:"grad_output_0"} : (tensor<2x4xf32>) -> 
}
