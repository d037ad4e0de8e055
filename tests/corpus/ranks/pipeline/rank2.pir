{
    (%0) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"learning_rate_0",persistable:[true],place:Place(undefined:0),shape:[],stop_gradient:[true]} : () -> tensor<f32>
    (%1) = "builtin.parameter" () {chunk_id:-1,is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"down",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<16x8xf32>
    (%2) = "pd_op.recv_v2" () {chunk_id:-1,dtype:float32,dynamic_shape:false,out_shape:[2,16],peer:0,ring_id:12,stop_gradient:[true],use_calc_stream:true} : () -> tensor<2x16xf32>
    (%3) = "pd_op.matmul" (%2, %1) {chunk_id:-1,stop_gradient:[false],transpose_x:false,transpose_y:false} : (tensor<2x16xf32>, tensor<16x8xf32>) -> tensor<2x8xf32>
    (%4) = "pd_op.square" (%3) {chunk_id:-1,stop_gradient:[false]} : (tensor<2x8xf32>) -> tensor<2x8xf32>
    (%5) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[]} : () -> tensor<0xi64>
    (%6) = "pd_op.mean" (%4, %5) {chunk_id:-1,keepdim:false,stop_gradient:[false]} : (tensor<2x8xf32>, tensor<0xi64>) -> tensor<f32>
    () = "builtin.shadow_output" (%6) {chunk_id:-1,output_name:"loss"} : (tensor<f32>) -> 
    (%7) = "pd_op.full" () {chunk_id:-1,dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%8) = "pd_op.full_like" (%6, %7) {chunk_id:-1,dtype:float32,place:Place(undefined:0),stop_gradient:[true]} : (tensor<f32>, tensor<1xf32>) -> tensor<f32>
    (%9) = "pd_op.all_gather" (%4) {chunk_id:-1,nranks:2,ring_id:16,stop_gradient:[false]} : (tensor<2x8xf32>) -> tensor<4x8xf32>
    (%10) = "pd_op.mean_grad" (%9, %8, %5) {chunk_id:-1,keepdim:false,reduce_all:false,replace_all_uses_with_reshard_var:true,stop_gradient:[true]} : (tensor<4x8xf32>, tensor<f32>, tensor<0xi64>) -> tensor<4x8xf32>
    (%11) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[0]} : () -> tensor<1xi64>
    (%12) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[2]} : () -> tensor<1xi64>
    (%13) = "pd_op.slice" (%10, %11, %12) {axes:[0],chunk_id:-1,decrease_axis:[],infer_flags:[1],stop_gradient:[true]} : (tensor<4x8xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<2x8xf32>
    (%14) = "pd_op.square_grad" (%3, %13) {chunk_id:-1,stop_gradient:[true]} : (tensor<2x8xf32>, tensor<2x8xf32>) -> tensor<2x8xf32>
    (%15, %16) = "pd_op.matmul_grad" (%2, %1, %14) {chunk_id:-1,stop_gradient:[true,true],transpose_x:false,transpose_y:false} : (tensor<2x16xf32>, tensor<16x8xf32>, tensor<2x8xf32>) -> tensor<2x16xf32>, tensor<16x8xf32>
    () = "pd_op.send_v2" (%15) {chunk_id:-1,dynamic_shape:false,peer:1,ring_id:13,stop_gradient:[],use_calc_stream:true} : (tensor<2x16xf32>) -> 
    (%17) = "pd_op.all_reduce" (%16) {chunk_id:-1,reduce_type:0,ring_id:16,stop_gradient:[true]} : (tensor<16x8xf32>) -> tensor<16x8xf32>
    (%18, %19) = "pd_op.sgd_" (%1, %0, %17, <<NULL VALUE>>) {chunk_id:-1,multi_precision:false,stop_gradient:[true,false]} : (tensor<16x8xf32>, tensor<f32>, tensor<16x8xf32>, <<NULL TYPE>>) -> tensor<16x8xf32>, <<NULL TYPE>>
}
