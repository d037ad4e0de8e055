{
    (%0) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"x",persistable:[false],place:Place(undefined:0),shape:[2,6],stop_gradient:[true]} : () -> tensor<2x6xf32>
    (%1) = "pd_op.full" () {chunk_id:-1,dtype:int32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xi32>
    (%2) = "pd_op.split_with_num" (%0, %1) {chunk_id:-1,num:2,stop_gradient:[true]} : (tensor<2x6xf32>, tensor<1xi32>) -> vec[tensor<2x3xf32>,tensor<2x3xf32>]
    (%3, %4) = "builtin.split" (%2) {chunk_id:-1,stop_gradient:[true,true]} : (vec[tensor<2x3xf32>,tensor<2x3xf32>]) -> tensor<2x3xf32>, tensor<2x3xf32>
    (%5) = "builtin.combine" (%3, %4) {chunk_id:-1,stop_gradient:[true]} : (tensor<2x3xf32>, tensor<2x3xf32>) -> vec[tensor<2x3xf32>,tensor<2x3xf32>]
    (%6) = "pd_op.stack" (%5) {axis:0,chunk_id:-1,stop_gradient:[true]} : (vec[tensor<2x3xf32>,tensor<2x3xf32>]) -> tensor<2x2x3xf32>
    (%7) = "builtin.combine" (%3, %4) {chunk_id:-1,stop_gradient:[true]} : (tensor<2x3xf32>, tensor<2x3xf32>) -> vec[tensor<2x3xf32>,tensor<2x3xf32>]
    (%8) = "pd_op.add_n" (%7) {chunk_id:-1,stop_gradient:[true]} : (vec[tensor<2x3xf32>,tensor<2x3xf32>]) -> tensor<2x3xf32>
    (%9) = "pd_op.unbind" (%0) {axis:1,chunk_id:-1,stop_gradient:[true]} : (tensor<2x6xf32>) -> vec[tensor<2xf32>,tensor<2xf32>,tensor<2xf32>,tensor<2xf32>,tensor<2xf32>,tensor<2xf32>]
    (%10, %11, %12, %13, %14, %15) = "builtin.split" (%9) {chunk_id:-1,stop_gradient:[true,true,true,true,true,true]} : (vec[tensor<2xf32>,tensor<2xf32>,tensor<2xf32>,tensor<2xf32>,tensor<2xf32>,tensor<2xf32>]) -> tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
    () = "builtin.shadow_output" (%6) {chunk_id:-1,output_name:"y0"} : (tensor<2x2x3xf32>) -> 
    () = "builtin.shadow_output" (%8) {chunk_id:-1,output_name:"y1"} : (tensor<2x3xf32>) -> 
    () = "builtin.shadow_output" (%10) {chunk_id:-1,output_name:"y2"} : (tensor<2xf32>) -> 
}
