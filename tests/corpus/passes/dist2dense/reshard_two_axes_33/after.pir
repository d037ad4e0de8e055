{
    (%0) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"x",persistable:[false],place:Place(undefined:0),shape:[12,6],stop_gradient:[true]} : () -> tensor<12x6xf32>
    (%1) = "dist_op.reshard" (%0) {chunk_id:-1,stop_gradient:[true]} : (tensor<12x6xf32>) -> tensor<2x6xf32>
    (%2) = "pd_op.exp" (%1) {chunk_id:-1,stop_gradient:[true]} : (tensor<2x6xf32>) -> tensor<4x6xf32>
    () = "builtin.shadow_output" (%2) {chunk_id:-1,output_name:"y0"} : (tensor<4x6xf32>) -> 
}
