{
    (%0) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"x",persistable:[false],place:Place(undefined:0),shape:[-1,-1,6],stop_gradient:[true]} : () -> tensor<-1x-1x6xf32>
    (%1) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[-1,-1,2,3]} : () -> tensor<4xi64>
    (%2) = "pd_op.reshape" (%0, %1) {chunk_id:-1,stop_gradient:[true]} : (tensor<-1x-1x6xf32>, tensor<4xi64>) -> tensor<-1x-1x2x3xf32>
    () = "builtin.shadow_output" (%2) {chunk_id:-1,output_name:"y0"} : (tensor<-1x-1x2x3xf32>) -> 
}
