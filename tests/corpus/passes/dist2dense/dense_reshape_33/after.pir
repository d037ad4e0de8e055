{
    (%0) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"x",persistable:[false],place:Place(undefined:0),shape:[2,6],stop_gradient:[true]} : () -> tensor<2x6xf32>
    (%1) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"y",place:Place(undefined:0),shape:[4,6],stop_gradient:[true]} : () -> tensor<4x6xf32>
    (%2) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"z",place:Place(undefined:0),shape:[-1,6],stop_gradient:[true]} : () -> tensor<-1x6xf32>
    (%3) = "pd_op.full" () {chunk_id:-1,dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:2} : () -> tensor<1xf32>
    (%4) = "pd_op.scale" (%0, %3) {bias:0,bias_after_scale:true,chunk_id:-1,stop_gradient:[true]} : (tensor<2x6xf32>, tensor<1xf32>) -> tensor<2x6xf32>
    (%5) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[4,6,1]} : () -> tensor<3xi64>
    (%6) = "pd_op.reshape" (%1, %5) {chunk_id:-1,stop_gradient:[true]} : (tensor<4x6xf32>, tensor<3xi64>) -> tensor<4x6x1xf32>
    (%7) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[2,3]} : () -> tensor<2xi64>
    (%8) = "pd_op.full" () {chunk_id:-1,dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xf32>
    (%9) = "pd_op.full" () {chunk_id:-1,dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%10) = "pd_op.uniform" (%7, %8, %9) {chunk_id:-1,dtype:float32,place:Place(undefined:0),seed:0,stop_gradient:[true]} : (tensor<2xi64>, tensor<1xf32>, tensor<1xf32>) -> tensor<2x3xf32>
    (%11) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[-1,2,3]} : () -> tensor<3xi64>
    (%12) = "pd_op.reshape" (%2, %11) {chunk_id:-1,stop_gradient:[true]} : (tensor<-1x6xf32>, tensor<3xi64>) -> tensor<-1x2x3xf32>
    () = "builtin.shadow_output" (%4) {chunk_id:-1,output_name:"y0"} : (tensor<2x6xf32>) -> 
    () = "builtin.shadow_output" (%6) {chunk_id:-1,output_name:"y1"} : (tensor<4x6x1xf32>) -> 
    () = "builtin.shadow_output" (%10) {chunk_id:-1,output_name:"y2"} : (tensor<2x3xf32>) -> 
    () = "builtin.shadow_output" (%12) {chunk_id:-1,output_name:"y3"} : (tensor<-1x2x3xf32>) -> 
}
