{
    (%0) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"learning_rate_0",persistable:[true],place:Place(undefined:0),shape:[],stop_gradient:[true]} : () -> tensor<f32>
    (%1) = "builtin.parameter" () {chunk_id:-1,is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"up",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<8x16xf32>
    (%2) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"x",persistable:[false],place:Place(undefined:0),shape:[2,8],stop_gradient:[true]} : () -> tensor<2x8xf32>
    (%3) = "pd_op.matmul" (%2, %1) {chunk_id:-1,stop_gradient:[false],transpose_x:false,transpose_y:false} : (tensor<2x8xf32>, tensor<8x16xf32>) -> tensor<2x16xf32>
    (%4) = "pd_op.gelu" (%3) {approximate:false,chunk_id:-1,stop_gradient:[false]} : (tensor<2x16xf32>) -> tensor<2x16xf32>
    () = "pd_op.send_v2" (%4) {chunk_id:-1,dynamic_shape:false,peer:1,ring_id:12,stop_gradient:[],use_calc_stream:true} : (tensor<2x16xf32>) -> 
    (%5) = "pd_op.recv_v2" () {chunk_id:-1,dtype:float32,dynamic_shape:false,out_shape:[2,16],peer:0,ring_id:13,stop_gradient:[true],use_calc_stream:true} : () -> tensor<2x16xf32>
    (%6) = "pd_op.gelu_grad" (%3, %5) {approximate:false,chunk_id:-1,stop_gradient:[true]} : (tensor<2x16xf32>, tensor<2x16xf32>) -> tensor<2x16xf32>
    (%7, %8) = "pd_op.matmul_grad" (%2, %1, %6) {chunk_id:-1,stop_gradient:[true,true],transpose_x:false,transpose_y:false} : (tensor<2x8xf32>, tensor<8x16xf32>, tensor<2x16xf32>) -> <<NULL TYPE>>, tensor<8x16xf32>
    (%9) = "pd_op.all_reduce" (%8) {chunk_id:-1,reduce_type:0,ring_id:17,stop_gradient:[true]} : (tensor<8x16xf32>) -> tensor<8x16xf32>
    (%10, %11) = "pd_op.sgd_" (%1, %0, %9, <<NULL VALUE>>) {chunk_id:-1,multi_precision:false,stop_gradient:[true,false]} : (tensor<8x16xf32>, tensor<f32>, tensor<8x16xf32>, <<NULL TYPE>>) -> tensor<8x16xf32>, <<NULL TYPE>>
}
