{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[4,6],stop_gradient:[true]} : () -> tensor<4x6xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"y",place:Place(undefined:0),shape:[4,6],stop_gradient:[true]} : () -> tensor<4x6xf32>
    (%2) = "pd_op.full" () {dtype:int32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xi32>
    (%3) = "builtin.combine" (%0, %1) {stop_gradient:[true]} : (tensor<4x6xf32>, tensor<4x6xf32>) -> vec[tensor<4x6xf32>,tensor<4x6xf32>]
    (%4) = "pd_op.concat" (%3, %2) {stop_gradient:[true]} : (vec[tensor<4x6xf32>,tensor<4x6xf32>], tensor<1xi32>) -> tensor<8x6xf32>
    (%5) = "dist_op.shard_tensor" (%4) {op_dist_attr:{mesh:{shape:[2],process_ids:[0,1]},result(0):{mesh_shape:[2],process_ids:[0,1],dims_mappings:[-1,-1], placements:[Replicate()]},chunk_id:-1},persistable:[false],stop_gradient:[true]} : (tensor<8x6xf32>) -> pd_dist.tensor<8x6xf32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[-1,-1], placements:[Replicate()]>
    () = "builtin.shadow_output" (%5) {output_name:"y0"} : (pd_dist.tensor<8x6xf32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[-1,-1], placements:[Replicate()]>) -> 
}
