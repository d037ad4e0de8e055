{
    (%0) = "pd_op.data" () {dtype:float32,name:"z",place:Place(undefined:0),shape:[3],stop_gradient:[true]} : () -> tensor<3xf32>
    (%1) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"w",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<6x6xf32>
    (%2) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[4,6],stop_gradient:[true]} : () -> tensor<4x6xf32>
    (%3) = "pd_op.matmul" (%2, %1) {stop_gradient:[false],transpose_x:false,transpose_y:false} : (tensor<4x6xf32>, tensor<6x6xf32>) -> tensor<4x6xf32>
    (%4) = "pd_op.exp" (%3) {stop_gradient:[false]} : (tensor<4x6xf32>) -> tensor<4x6xf32>
    (%5) = "dist_op.shard_tensor" (%4) {op_dist_attr:{mesh:{shape:[2,3],process_ids:[0,1,2,3,4,5]},result(0):{mesh_shape:[2,3],process_ids:[0,1,2,3,4,5],dims_mappings:[-1,-1], placements:[Replicate(), Replicate()]},chunk_id:-1},persistable:[false],stop_gradient:[false]} : (tensor<4x6xf32>) -> pd_dist.tensor<4x6xf32, mesh_shape:[2,3],process_ids:[0,1,2,3,4,5],dims_mappings:[-1,-1], placements:[Replicate(), Replicate()]>
    (%6) = "pd_op.tanh" (%3) {stop_gradient:[false]} : (tensor<4x6xf32>) -> tensor<4x6xf32>
    (%7) = "pd_op.sin" (%0) {stop_gradient:[true]} : (tensor<3xf32>) -> tensor<3xf32>
    () = "builtin.shadow_output" (%5) {output_name:"y0"} : (pd_dist.tensor<4x6xf32, mesh_shape:[2,3],process_ids:[0,1,2,3,4,5],dims_mappings:[-1,-1], placements:[Replicate(), Replicate()]>) -> 
    () = "builtin.shadow_output" (%6) {output_name:"y1"} : (tensor<4x6xf32>) -> 
    () = "builtin.shadow_output" (%7) {output_name:"y2"} : (tensor<3xf32>) -> 
}
