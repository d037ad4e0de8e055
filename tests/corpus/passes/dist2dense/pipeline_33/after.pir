{
    (%0) = "builtin.parameter" () {chunk_id:-1,is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"b",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<6x4xf32>
    (%1) = "builtin.parameter" () {chunk_id:-1,is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"a",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<6x6xf32>
    (%2) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"x",persistable:[false],place:Place(undefined:0),shape:[2,6],stop_gradient:[true]} : () -> tensor<2x6xf32>
    (%3) = "pd_op.matmul" (%2, %1) {chunk_id:-1,stop_gradient:[false],transpose_x:false,transpose_y:false} : (tensor<2x6xf32>, tensor<6x6xf32>) -> tensor<2x6xf32>
    (%4) = "dist_op.reshard" (%3) {chunk_id:-1,stop_gradient:[false]} : (tensor<2x6xf32>) -> tensor<2x6xf32>
    (%5) = "pd_op.matmul" (%4, %0) {chunk_id:-1,stop_gradient:[false],transpose_x:false,transpose_y:false} : (tensor<2x6xf32>, tensor<6x4xf32>) -> tensor<4x4xf32>
    () = "builtin.shadow_output" (%5) {chunk_id:-1,output_name:"y0"} : (tensor<4x4xf32>) -> 
}
