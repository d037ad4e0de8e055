{
    (%0) = "pd_op.data" () {dtype:bool,name:"c",place:Place(undefined:0),shape:[1],stop_gradient:[true]} : () -> tensor<1xb>
    (%1) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[4,6],stop_gradient:[true]} : () -> tensor<4x6xf32>
    (%2) = "dist_op.shard_tensor" (%0) {op_dist_attr:{mesh:{shape:[2],process_ids:[8,9]},result(0):{mesh_shape:[2],process_ids:[8,9],dims_mappings:[-1], placements:[Replicate()]},chunk_id:-1},persistable:[false],stop_gradient:[true]} : (tensor<1xb>) -> pd_dist.tensor<1xb, mesh_shape:[2],process_ids:[8,9],dims_mappings:[-1], placements:[Replicate()]>
    (%3) = "dist_op.shard_tensor" (%1) {op_dist_attr:{mesh:{shape:[2],process_ids:[1,2]},result(0):{mesh_shape:[2],process_ids:[1,2],dims_mappings:[0,-1], placements:[Shard(dim=0)]},chunk_id:-1},persistable:[false],stop_gradient:[true]} : (tensor<4x6xf32>) -> pd_dist.tensor<4x6xf32, mesh_shape:[2],process_ids:[1,2],dims_mappings:[0,-1], placements:[Shard(dim=0)]>
    (%4) = "pd_op.if" (%2) {stop_gradient:[true]} -> pd_dist.tensor<4x6xf32, mesh_shape:[2],process_ids:[1,2],dims_mappings:[0,-1], placements:[Shard(dim=0)]> {
        (%5) = "pd_op.exp" (%3) {op_dist_attr:{mesh:{shape:[2],process_ids:[1,2]},operand(0):{mesh_shape:[2],process_ids:[1,2],dims_mappings:[0,-1], placements:[Shard(dim=0)]},result(0):{mesh_shape:[2],process_ids:[1,2],dims_mappings:[0,-1], placements:[Shard(dim=0)]},chunk_id:-1},stop_gradient:[true]} : (pd_dist.tensor<4x6xf32, mesh_shape:[2],process_ids:[1,2],dims_mappings:[0,-1], placements:[Shard(dim=0)]>) -> pd_dist.tensor<4x6xf32, mesh_shape:[2],process_ids:[1,2],dims_mappings:[0,-1], placements:[Shard(dim=0)]>
        () = "cf.yield" (%5) {} : (pd_dist.tensor<4x6xf32, mesh_shape:[2],process_ids:[1,2],dims_mappings:[0,-1], placements:[Shard(dim=0)]>) -> 
    } else {
        (%6) = "pd_op.tanh" (%3) {op_dist_attr:{mesh:{shape:[2],process_ids:[1,2]},operand(0):{mesh_shape:[2],process_ids:[1,2],dims_mappings:[0,-1], placements:[Shard(dim=0)]},result(0):{mesh_shape:[2],process_ids:[1,2],dims_mappings:[0,-1], placements:[Shard(dim=0)]},chunk_id:-1},stop_gradient:[true]} : (pd_dist.tensor<4x6xf32, mesh_shape:[2],process_ids:[1,2],dims_mappings:[0,-1], placements:[Shard(dim=0)]>) -> pd_dist.tensor<4x6xf32, mesh_shape:[2],process_ids:[1,2],dims_mappings:[0,-1], placements:[Shard(dim=0)]>
        () = "cf.yield" (%6) {} : (pd_dist.tensor<4x6xf32, mesh_shape:[2],process_ids:[1,2],dims_mappings:[0,-1], placements:[Shard(dim=0)]>) -> 
    }
    () = "builtin.shadow_output" (%4) {output_name:"y0"} : (pd_dist.tensor<4x6xf32, mesh_shape:[2],process_ids:[1,2],dims_mappings:[0,-1], placements:[Shard(dim=0)]>) -> 
}
