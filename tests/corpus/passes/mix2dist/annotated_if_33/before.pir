{
    (%0) = "pd_op.data" () {dtype:bool,name:"c",place:Place(undefined:0),shape:[1],stop_gradient:[true]} : () -> tensor<1xb>
    (%1) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[4,6],stop_gradient:[true]} : () -> tensor<4x6xf32>
    (%2) = "pd_op.if" (%0) {stop_gradient:[true]} -> tensor<4x6xf32> {
        (%3) = "pd_op.exp" (%1) {stop_gradient:[true]} : (tensor<4x6xf32>) -> tensor<4x6xf32>
        () = "cf.yield" (%3) {} : (tensor<4x6xf32>) -> 
    } else {
        (%4) = "pd_op.tanh" (%1) {stop_gradient:[true]} : (tensor<4x6xf32>) -> tensor<4x6xf32>
        () = "cf.yield" (%4) {} : (tensor<4x6xf32>) -> 
    }
    (%5) = "dist_op.shard_tensor" (%2) {op_dist_attr:{mesh:{shape:[2],process_ids:[0,1]},result(0):{mesh_shape:[2],process_ids:[0,1],dims_mappings:[-1,-1], placements:[Replicate()]},chunk_id:-1},persistable:[false],stop_gradient:[true]} : (tensor<4x6xf32>) -> pd_dist.tensor<4x6xf32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[-1,-1], placements:[Replicate()]>
    () = "builtin.shadow_output" (%5) {output_name:"y0"} : (pd_dist.tensor<4x6xf32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[-1,-1], placements:[Replicate()]>) -> 
}
