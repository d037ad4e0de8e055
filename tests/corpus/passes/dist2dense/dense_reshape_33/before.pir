{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",op_dist_attr:{mesh:{shape:[2],process_ids:[0,1]},result(0):{mesh_shape:[2],process_ids:[0,1],dims_mappings:[0,-1], placements:[Shard(dim=0)]},chunk_id:-1},persistable:[false],place:Place(undefined:0),shape:[4,6],stop_gradient:[true]} : () -> pd_dist.tensor<4x6xf32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[0,-1], placements:[Shard(dim=0)]>
    (%1) = "pd_op.data" () {dtype:float32,name:"y",place:Place(undefined:0),shape:[4,6],stop_gradient:[true]} : () -> tensor<4x6xf32>
    (%2) = "pd_op.data" () {dtype:float32,name:"z",place:Place(undefined:0),shape:[-1,6],stop_gradient:[true]} : () -> tensor<-1x6xf32>
    (%3) = "pd_op.full" () {dtype:float32,op_dist_attr:{mesh:{shape:[2],process_ids:[0,1]},result(0):{mesh_shape:[2],process_ids:[0,1],dims_mappings:[-1], placements:[Replicate()]},chunk_id:-1},place:Place(cpu),shape:[1],stop_gradient:[true],value:2} : () -> pd_dist.tensor<1xf32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[-1], placements:[Replicate()]>
    (%4) = "pd_op.scale" (%0, %3) {bias:0,bias_after_scale:true,op_dist_attr:{mesh:{shape:[2],process_ids:[0,1]},operand(0):{mesh_shape:[2],process_ids:[0,1],dims_mappings:[0,-1], placements:[Shard(dim=0)]},operand(1):{mesh_shape:[2],process_ids:[0,1],dims_mappings:[-1], placements:[Replicate()]},result(0):{mesh_shape:[2],process_ids:[0,1],dims_mappings:[0,-1], placements:[Shard(dim=0)]},chunk_id:-1},stop_gradient:[true]} : (pd_dist.tensor<4x6xf32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[0,-1], placements:[Shard(dim=0)]>, pd_dist.tensor<1xf32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[-1], placements:[Replicate()]>) -> pd_dist.tensor<4x6xf32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[0,-1], placements:[Shard(dim=0)]>
    (%5) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[-1,0,1]} : () -> tensor<3xi64>
    (%6) = "pd_op.reshape" (%1, %5) {stop_gradient:[true]} : (tensor<4x6xf32>, tensor<3xi64>) -> tensor<4x6x1xf32>
    (%7) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[2,3]} : () -> tensor<2xi64>
    (%8) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xf32>
    (%9) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%10) = "pd_op.uniform" (%7, %8, %9) {dtype:float32,place:Place(undefined:0),seed:0,stop_gradient:[true]} : (tensor<2xi64>, tensor<1xf32>, tensor<1xf32>) -> tensor<2x3xf32>
    (%11) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[0,2,3]} : () -> tensor<3xi64>
    (%12) = "pd_op.reshape" (%2, %11) {stop_gradient:[true]} : (tensor<-1x6xf32>, tensor<3xi64>) -> tensor<-1x2x3xf32>
    () = "builtin.shadow_output" (%4) {op_dist_attr:{mesh:{shape:[2],process_ids:[0,1]},operand(0):{mesh_shape:[2],process_ids:[0,1],dims_mappings:[0,-1], placements:[Shard(dim=0)]},chunk_id:-1},output_name:"y0"} : (pd_dist.tensor<4x6xf32, mesh_shape:[2],process_ids:[0,1],dims_mappings:[0,-1], placements:[Shard(dim=0)]>) -> 
    () = "builtin.shadow_output" (%6) {output_name:"y1"} : (tensor<4x6x1xf32>) -> 
    () = "builtin.shadow_output" (%10) {output_name:"y2"} : (tensor<2x3xf32>) -> 
    () = "builtin.shadow_output" (%12) {output_name:"y3"} : (tensor<-1x2x3xf32>) -> 
}
