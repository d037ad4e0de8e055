{
    (%0) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[4,6]} : () -> tensor<2xi64>
    (%1) = "pd_op.gaussian" (%0) {dtype:float32,mean:0,place:Place(undefined:0),seed:0,std:1,stop_gradient:[true]} : (tensor<2xi64>) -> tensor<4x6xf32>
    (%2) = "dist_op.shard_tensor" (%1) {op_dist_attr:{mesh:{shape:[2,3],process_ids:[0,1,2,3,4,5]},result(0):{mesh_shape:[2,3],process_ids:[0,1,2,3,4,5],dims_mappings:[0,1], placements:[Shard(dim=0), Shard(dim=1)]},chunk_id:-1},persistable:[false],stop_gradient:[true]} : (tensor<4x6xf32>) -> pd_dist.tensor<4x6xf32, mesh_shape:[2,3],process_ids:[0,1,2,3,4,5],dims_mappings:[0,1], placements:[Shard(dim=0), Shard(dim=1)]>
    (%3) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[4,6]} : () -> tensor<2xi64>
    (%4) = "pd_op.randint" (%3) {dtype:int64,high:5,low:0,place:Place(undefined:0),stop_gradient:[true]} : (tensor<2xi64>) -> tensor<4x6xi64>
    (%5) = "dist_op.shard_tensor" (%4) {op_dist_attr:{mesh:{shape:[2,3],process_ids:[0,1,2,3,4,5]},result(0):{mesh_shape:[2,3],process_ids:[0,1,2,3,4,5],dims_mappings:[-1,1], placements:[Replicate(), Shard(dim=1)]},chunk_id:-1},persistable:[false],stop_gradient:[true]} : (tensor<4x6xi64>) -> pd_dist.tensor<4x6xi64, mesh_shape:[2,3],process_ids:[0,1,2,3,4,5],dims_mappings:[-1,1], placements:[Replicate(), Shard(dim=1)]>
    () = "builtin.shadow_output" (%2) {output_name:"y0"} : (pd_dist.tensor<4x6xf32, mesh_shape:[2,3],process_ids:[0,1,2,3,4,5],dims_mappings:[0,1], placements:[Shard(dim=0), Shard(dim=1)]>) -> 
    () = "builtin.shadow_output" (%5) {output_name:"y1"} : (pd_dist.tensor<4x6xi64, mesh_shape:[2,3],process_ids:[0,1,2,3,4,5],dims_mappings:[-1,1], placements:[Replicate(), Shard(dim=1)]>) -> 
}
