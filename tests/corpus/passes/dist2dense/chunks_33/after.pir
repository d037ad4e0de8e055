{
    (%0) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"x",persistable:[false],place:Place(undefined:0),shape:[2,6],stop_gradient:[true]} : () -> tensor<2x6xf32>
    (%1) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"z",place:Place(undefined:0),shape:[2],stop_gradient:[true]} : () -> tensor<2xf32>
    (%2) = "pd_op.exp" (%0) {chunk_id:3,stop_gradient:[true]} : (tensor<2x6xf32>) -> tensor<2x6xf32>
    (%3) = "pd_op.sin" (%1) {chunk_id:-1,stop_gradient:[true]} : (tensor<2xf32>) -> tensor<2xf32>
    (%4) = "pd_op.tanh" (%2) {chunk_id:7,stop_gradient:[true]} : (tensor<2x6xf32>) -> tensor<2x6xf32>
    () = "builtin.shadow_output" (%4) {chunk_id:-1,output_name:"y0"} : (tensor<2x6xf32>) -> 
    () = "builtin.shadow_output" (%3) {chunk_id:-1,output_name:"y1"} : (tensor<2xf32>) -> 
}
