{
    (%0) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"x",persistable:[false],place:Place(undefined:0),shape:[2,2],stop_gradient:[true]} : () -> tensor<2x2xf32>
    (%1) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"p",persistable:[false],place:Place(undefined:0),shape:[4,6],stop_gradient:[true]} : () -> tensor<4x6xf32>
    (%2) = "dist_op.reshard" (%0) {chunk_id:-1,stop_gradient:[true]} : (tensor<2x2xf32>) -> tensor<4x2xf32>
    (%3) = "dist_op.reshard" (%0) {chunk_id:-1,stop_gradient:[true]} : (tensor<2x2xf32>) -> tensor<4x3xf32>
    (%4) = "dist_op.reshard" (%1) {chunk_id:-1,stop_gradient:[true]} : (tensor<4x6xf32>) -> tensor<4x2xf32>
    () = "builtin.shadow_output" (%2) {chunk_id:-1,output_name:"y0"} : (tensor<4x2xf32>) -> 
    () = "builtin.shadow_output" (%3) {chunk_id:-1,output_name:"y1"} : (tensor<4x3xf32>) -> 
    () = "builtin.shadow_output" (%4) {chunk_id:-1,output_name:"y2"} : (tensor<4x2xf32>) -> 
}
