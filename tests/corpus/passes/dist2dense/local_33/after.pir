{
    (%0) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"x",persistable:[false],place:Place(undefined:0),shape:[4,6],stop_gradient:[true]} : () -> tensor<4x6xf32>
    (%1) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[8,3]} : () -> tensor<2xi64>
    (%2) = "pd_op.reshape" (%0, %1) {chunk_id:-1,stop_gradient:[true]} : (tensor<4x6xf32>, tensor<2xi64>) -> tensor<8x3xf32>
    (%3) = "pd_op.full" () {chunk_id:-1,dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:2} : () -> tensor<1xf32>
    (%4) = "pd_op.scale" (%2, %3) {bias:0,bias_after_scale:true,chunk_id:-1,stop_gradient:[true]} : (tensor<8x3xf32>, tensor<1xf32>) -> tensor<8x3xf32>
    () = "builtin.shadow_output" (%4) {chunk_id:-1,output_name:"y0"} : (tensor<8x3xf32>) -> 
}
