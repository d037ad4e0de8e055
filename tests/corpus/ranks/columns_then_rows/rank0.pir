{
    (%0) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"learning_rate_0",persistable:[true],place:Place(undefined:0),shape:[],stop_gradient:[true]} : () -> tensor<f32>
    (%1) = "builtin.parameter" () {chunk_id:-1,is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"down",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<8x8xf32>
    (%2) = "builtin.parameter" () {chunk_id:-1,is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"up",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<8x8xf32>
    (%3) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"x",persistable:[false],place:Place(undefined:0),shape:[4,8],stop_gradient:[true]} : () -> tensor<4x8xf32>
    (%4) = "pd_op.matmul" (%3, %2) {chunk_id:-1,stop_gradient:[false],transpose_x:false,transpose_y:false} : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
    (%5) = "pd_op.gelu" (%4) {approximate:false,chunk_id:-1,stop_gradient:[false]} : (tensor<4x8xf32>) -> tensor<4x8xf32>
    (%6) = "pd_op.matmul" (%5, %1) {chunk_id:-1,stop_gradient:[false],transpose_x:false,transpose_y:false} : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
    (%7) = "pd_op.all_reduce" (%6) {chunk_id:-1,reduce_type:0,ring_id:12,stop_gradient:[false]} : (tensor<4x8xf32>) -> tensor<4x8xf32>
    (%8) = "pd_op.full" () {chunk_id:-1,dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0.1} : () -> tensor<1xf32>
    (%9) = "pd_op.scale" (%7, %8) {bias:0,bias_after_scale:true,chunk_id:-1,stop_gradient:[false]} : (tensor<4x8xf32>, tensor<1xf32>) -> tensor<4x8xf32>
    (%10) = "pd_op.tanh" (%9) {chunk_id:-1,stop_gradient:[false]} : (tensor<4x8xf32>) -> tensor<4x8xf32>
    (%11) = "pd_op.square" (%10) {chunk_id:-1,stop_gradient:[false]} : (tensor<4x8xf32>) -> tensor<4x8xf32>
    (%12) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[]} : () -> tensor<0xi64>
    (%13) = "pd_op.mean" (%11, %12) {chunk_id:-1,keepdim:false,stop_gradient:[false]} : (tensor<4x8xf32>, tensor<0xi64>) -> tensor<f32>
    () = "builtin.shadow_output" (%13) {chunk_id:-1,output_name:"loss"} : (tensor<f32>) -> 
    (%14) = "pd_op.full" () {chunk_id:-1,dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%15) = "pd_op.full_like" (%13, %14) {chunk_id:-1,dtype:float32,place:Place(undefined:0),stop_gradient:[true]} : (tensor<f32>, tensor<1xf32>) -> tensor<f32>
    (%16) = "pd_op.mean_grad" (%11, %15, %12) {chunk_id:-1,keepdim:false,reduce_all:false,stop_gradient:[true]} : (tensor<4x8xf32>, tensor<f32>, tensor<0xi64>) -> tensor<4x8xf32>
    (%17) = "pd_op.square_grad" (%10, %16) {chunk_id:-1,stop_gradient:[true]} : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
    (%18) = "pd_op.tanh_grad" (%10, %17) {chunk_id:-1,stop_gradient:[true]} : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
    (%19) = "pd_op.scale" (%18, %8) {bias:0,bias_after_scale:true,chunk_id:-1,stop_gradient:[true]} : (tensor<4x8xf32>, tensor<1xf32>) -> tensor<4x8xf32>
    (%20, %21) = "pd_op.matmul_grad" (%5, %1, %19) {chunk_id:-1,stop_gradient:[true,true],transpose_x:false,transpose_y:false} : (tensor<4x8xf32>, tensor<8x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>, tensor<8x8xf32>
    (%22) = "pd_op.gelu_grad" (%4, %20) {approximate:false,chunk_id:-1,stop_gradient:[true]} : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
    (%23, %24) = "pd_op.matmul_grad" (%3, %2, %22) {chunk_id:-1,stop_gradient:[true,true],transpose_x:false,transpose_y:false} : (tensor<4x8xf32>, tensor<8x8xf32>, tensor<4x8xf32>) -> <<NULL TYPE>>, tensor<8x8xf32>
    (%25, %26) = "pd_op.sgd_" (%1, %0, %21, <<NULL VALUE>>) {chunk_id:-1,multi_precision:false,stop_gradient:[true,false]} : (tensor<8x8xf32>, tensor<f32>, tensor<8x8xf32>, <<NULL TYPE>>) -> tensor<8x8xf32>, <<NULL TYPE>>
    (%27, %28) = "pd_op.sgd_" (%2, %0, %24, <<NULL VALUE>>) {chunk_id:-1,multi_precision:false,stop_gradient:[true,false]} : (tensor<8x8xf32>, tensor<f32>, tensor<8x8xf32>, <<NULL TYPE>>) -> tensor<8x8xf32>, <<NULL TYPE>>
}
