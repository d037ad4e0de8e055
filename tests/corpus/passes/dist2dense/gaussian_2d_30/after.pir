{
    (%0) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[2,2]} : () -> tensor<2xi64>
    (%1) = "pd_op.gaussian" (%0) {chunk_id:-1,dtype:float32,mean:0,persistable:[false],place:Place(undefined:0),seed:0,std:1,stop_gradient:[true]} : (tensor<2xi64>) -> tensor<2x2xf32>
    (%2) = "pd_op.full_int_array" () {chunk_id:-1,dtype:int64,place:Place(cpu),stop_gradient:[true],value:[4,2]} : () -> tensor<2xi64>
    (%3) = "pd_op.randint" (%2) {chunk_id:-1,dtype:int64,high:5,low:0,persistable:[false],place:Place(undefined:0),stop_gradient:[true]} : (tensor<2xi64>) -> tensor<4x2xi64>
    () = "builtin.shadow_output" (%1) {chunk_id:-1,output_name:"y0"} : (tensor<2x2xf32>) -> 
    () = "builtin.shadow_output" (%3) {chunk_id:-1,output_name:"y1"} : (tensor<4x2xi64>) -> 
}
