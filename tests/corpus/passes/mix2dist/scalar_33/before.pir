{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[],stop_gradient:[true]} : () -> tensor<f32>
    (%1) = "dist_op.shard_tensor" (%0) {op_dist_attr:{mesh:{shape:[2],process_ids:[0,1]},result(0):{mesh_shape:[2],process_ids:[0,1],dims_mappings:[], placements:[Replicate()]},chunk_id:-1},persistable:[false],stop_gradient:[true]} : (tensor<f32>) -> pd_dist.tensor<f32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[], placements:[Replicate()]>
    (%2) = "pd_op.exp" (%1) {op_dist_attr:{mesh:{shape:[2],process_ids:[0,1]},operand(0):{mesh_shape:[2],process_ids:[0,1],dims_mappings:[], placements:[Replicate()]},result(0):{mesh_shape:[2],process_ids:[0,1],dims_mappings:[], placements:[Replicate()]},chunk_id:-1},stop_gradient:[true]} : (pd_dist.tensor<f32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[], placements:[Replicate()]>) -> pd_dist.tensor<f32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[], placements:[Replicate()]>
    (%3) = "pd_op.full" () {dtype:float32,place:Place(undefined:0),shape:[],stop_gradient:[true],value:2} : () -> tensor<f32>
    (%4) = "dist_op.shard_tensor" (%3) {op_dist_attr:{mesh:{shape:[2],process_ids:[0,1]},result(0):{mesh_shape:[2],process_ids:[0,1],dims_mappings:[], placements:[Replicate()]},chunk_id:-1},persistable:[false],stop_gradient:[true]} : (tensor<f32>) -> pd_dist.tensor<f32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[], placements:[Replicate()]>
    () = "builtin.shadow_output" (%2) {output_name:"y0"} : (pd_dist.tensor<f32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[], placements:[Replicate()]>) -> 
    () = "builtin.shadow_output" (%4) {output_name:"y1"} : (pd_dist.tensor<f32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[], placements:[Replicate()]>) -> 
}
