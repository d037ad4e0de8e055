{
    (%0) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"x",persistable:[false],place:Place(undefined:0),shape:[4,6],stop_gradient:[true]} : () -> tensor<4x6xf32>
    (%1) = "dist_op.dist_reshape" (%0) {chunk_id:-1,out_placements:[Shard(dim=0)],stop_gradient:[true],x_placements:[Shard(dim=0)]} : (tensor<4x6xf32>) -> tensor<8x3xf32>
    (%2) = "pd_op.exp" (%1) {chunk_id:-1,stop_gradient:[true]} : (tensor<8x3xf32>) -> tensor<8x3xf32>
    () = "builtin.shadow_output" (%2) {chunk_id:-1,output_name:"y0"} : (tensor<8x3xf32>) -> 
}
