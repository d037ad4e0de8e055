{
    (%0) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"x",persistable:[false],place:Place(undefined:0),shape:[2,6],stop_gradient:[true]} : () -> tensor<2x6xf32>
    (%1) = "pd_op.exp" (%0) {chunk_id:-1,stop_gradient:[true]} : (tensor<2x6xf32>) -> tensor<2x6xf32>
    (%2) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[4,2,3]} : () -> tensor<3xi64>
    (%3) = "pd_op.reshape_" (%1, %2) {chunk_id:-1,stop_gradient:[true]} : (tensor<2x6xf32>, tensor<3xi64>) -> tensor<2x2x3xf32>
    () = "builtin.shadow_output" (%3) {chunk_id:-1,output_name:"y0"} : (tensor<2x2x3xf32>) -> 
}
