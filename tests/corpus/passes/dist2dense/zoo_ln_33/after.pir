{
    (%0) = "builtin.parameter" () {chunk_id:-1,is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"t",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<8xf32>
    (%1) = "builtin.parameter" () {chunk_id:-1,is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"s",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<8xf32>
    (%2) = "builtin.parameter" () {chunk_id:-1,is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"w",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<8x4xf32>
    (%3) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"x",persistable:[false],place:Place(undefined:0),shape:[2,6,8],stop_gradient:[true]} : () -> tensor<2x6x8xf32>
    (%4) = "pd_op.matmul" (%3, %2) {chunk_id:-1,stop_gradient:[false],transpose_x:false,transpose_y:false} : (tensor<2x6x8xf32>, tensor<8x4xf32>) -> tensor<2x6x4xf32>
    (%5, %6, %7) = "pd_op.layer_norm" (%4, %1, %0) {begin_norm_axis:2,chunk_id:-1,epsilon:1e-05,stop_gradient:[false,false,false]} : (tensor<2x6x4xf32>, tensor<8xf32>, tensor<8xf32>) -> tensor<2x6x8xf32>, tensor<2x6xf32>, tensor<2x6xf32>
    (%8) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[]} : () -> tensor<0xi64>
    (%9) = "pd_op.mean" (%5, %8) {chunk_id:-1,keepdim:false,stop_gradient:[false]} : (tensor<2x6x8xf32>, tensor<0xi64>) -> tensor<f32>
    (%10) = "pd_op.full" () {chunk_id:-1,dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%11) = "pd_op.full_like" (%9, %10) {chunk_id:-1,dtype:float32,place:Place(undefined:0),stop_gradient:[false]} : (tensor<f32>, tensor<1xf32>) -> tensor<f32>
    (%12) = "pd_op.mean_grad" (%5, %11, %8) {chunk_id:-1,keepdim:false,reduce_all:false,stop_gradient:[false]} : (tensor<2x6x8xf32>, tensor<f32>, tensor<0xi64>) -> tensor<2x6x8xf32>
    (%13, %14, %15) = "pd_op.layer_norm_grad" (%4, %1, %0, %6, %7, %12) {begin_norm_axis:2,chunk_id:-1,epsilon:1e-05,stop_gradient:[false,false,false]} : (tensor<2x6x4xf32>, tensor<8xf32>, tensor<8xf32>, tensor<2x6xf32>, tensor<2x6xf32>, tensor<2x6x8xf32>) -> tensor<2x6x4xf32>, tensor<8xf32>, tensor<8xf32>
    (%16, %17) = "pd_op.matmul_grad" (%3, %2, %13) {chunk_id:-1,stop_gradient:[false,false],transpose_x:false,transpose_y:false} : (tensor<2x6x8xf32>, tensor<8x4xf32>, tensor<2x6x4xf32>) -> <<NULL TYPE>>, tensor<8x4xf32>
    () = "builtin.shadow_output" (%9) {chunk_id:-1,output_name:"y0"} : (tensor<f32>) -> 
    () = "builtin.shadow_output" (%15) {chunk_id:-1,output_name:"y1"} : (tensor<8xf32>) -> 
    () = "builtin.shadow_output" (%14) {chunk_id:-1,output_name:"y2"} : (tensor<8xf32>) -> 
    () = "builtin.shadow_output" (%17) {chunk_id:-1,output_name:"y3"} : (tensor<8x4xf32>) -> 
}
