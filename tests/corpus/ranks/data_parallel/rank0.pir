{
    (%0) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"learning_rate_0",persistable:[true],place:Place(undefined:0),shape:[],stop_gradient:[true]} : () -> tensor<f32>
    (%1) = "builtin.parameter" () {chunk_id:-1,is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"down",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<16x8xf32>
    (%2) = "builtin.parameter" () {chunk_id:-1,is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"up",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<8x16xf32>
    (%3) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"x",persistable:[false],place:Place(undefined:0),shape:[2,8],stop_gradient:[true]} : () -> tensor<2x8xf32>
    (%4) = "pd_op.matmul" (%3, %2) {chunk_id:-1,stop_gradient:[false],transpose_x:false,transpose_y:false} : (tensor<2x8xf32>, tensor<8x16xf32>) -> tensor<2x16xf32>
    (%5) = "pd_op.gelu" (%4) {approximate:false,chunk_id:-1,stop_gradient:[false]} : (tensor<2x16xf32>) -> tensor<2x16xf32>
    (%6) = "pd_op.matmul" (%5, %1) {chunk_id:-1,stop_gradient:[false],transpose_x:false,transpose_y:false} : (tensor<2x16xf32>, tensor<16x8xf32>) -> tensor<2x8xf32>
    (%7) = "pd_op.square" (%6) {chunk_id:-1,stop_gradient:[false]} : (tensor<2x8xf32>) -> tensor<2x8xf32>
    (%8) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[]} : () -> tensor<0xi64>
    (%9) = "pd_op.mean" (%7, %8) {chunk_id:-1,keepdim:false,stop_gradient:[false]} : (tensor<2x8xf32>, tensor<0xi64>) -> tensor<f32>
    () = "builtin.shadow_output" (%9) {chunk_id:-1,output_name:"loss"} : (tensor<f32>) -> 
    (%10) = "pd_op.full" () {chunk_id:-1,dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%11) = "pd_op.full_like" (%9, %10) {chunk_id:-1,dtype:float32,place:Place(undefined:0),stop_gradient:[true]} : (tensor<f32>, tensor<1xf32>) -> tensor<f32>
    (%12) = "pd_op.all_gather" (%7) {chunk_id:-1,nranks:2,ring_id:12,stop_gradient:[false]} : (tensor<2x8xf32>) -> tensor<4x8xf32>
    (%13) = "pd_op.mean_grad" (%12, %11, %8) {chunk_id:-1,keepdim:false,reduce_all:false,replace_all_uses_with_reshard_var:true,stop_gradient:[true]} : (tensor<4x8xf32>, tensor<f32>, tensor<0xi64>) -> tensor<4x8xf32>
    (%14) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[0]} : () -> tensor<1xi64>
    (%15) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[2]} : () -> tensor<1xi64>
    (%16) = "pd_op.slice" (%13, %14, %15) {axes:[0],chunk_id:-1,decrease_axis:[],infer_flags:[1],stop_gradient:[true]} : (tensor<4x8xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x8xf32>
    (%17) = "pd_op.square_grad" (%6, %16) {chunk_id:-1,stop_gradient:[true]} : (tensor<2x8xf32>, tensor<2x8xf32>) -> tensor<2x8xf32>
    (%18, %19) = "pd_op.matmul_grad" (%5, %1, %17) {chunk_id:-1,stop_gradient:[true,true],transpose_x:false,transpose_y:false} : (tensor<2x16xf32>, tensor<16x8xf32>, tensor<2x8xf32>) -> tensor<2x16xf32>, tensor<16x8xf32>
    (%20) = "pd_op.gelu_grad" (%4, %18) {approximate:false,chunk_id:-1,stop_gradient:[true]} : (tensor<2x16xf32>, tensor<2x16xf32>) -> tensor<2x16xf32>
    (%21, %22) = "pd_op.matmul_grad" (%3, %2, %20) {chunk_id:-1,stop_gradient:[true,true],transpose_x:false,transpose_y:false} : (tensor<2x8xf32>, tensor<8x16xf32>, tensor<2x16xf32>) -> <<NULL TYPE>>, tensor<8x16xf32>
    (%23) = "pd_op.all_reduce" (%19) {chunk_id:-1,reduce_type:0,ring_id:12,stop_gradient:[true]} : (tensor<16x8xf32>) -> tensor<16x8xf32>
    (%24, %25) = "pd_op.sgd_" (%1, %0, %23, <<NULL VALUE>>) {chunk_id:-1,multi_precision:false,stop_gradient:[true,false]} : (tensor<16x8xf32>, tensor<f32>, tensor<16x8xf32>, <<NULL TYPE>>) -> tensor<16x8xf32>, <<NULL TYPE>>
    (%26) = "pd_op.all_reduce" (%22) {chunk_id:-1,reduce_type:0,ring_id:12,stop_gradient:[true]} : (tensor<8x16xf32>) -> tensor<8x16xf32>
    (%27, %28) = "pd_op.sgd_" (%2, %0, %26, <<NULL VALUE>>) {chunk_id:-1,multi_precision:false,stop_gradient:[true,false]} : (tensor<8x16xf32>, tensor<f32>, tensor<8x16xf32>, <<NULL TYPE>>) -> tensor<8x16xf32>, <<NULL TYPE>>
}
