{
    (%0) = "pd_op.data" () {chunk_id:-1,dtype:float32,name:"x",persistable:[false],place:Place(undefined:0),shape:[2,6],stop_gradient:[true]} : () -> tensor<2x6xf32>
    (%1) = "pd_op.full" () {chunk_id:-1,dtype:float32,place:Place(undefined:0),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xf32>
    (%2) = "pd_op.full" () {chunk_id:-1,dtype:float32,place:Place(undefined:0),shape:[],stop_gradient:[true],value:3} : () -> tensor<f32>
    (%3) = "pd_op.less_than" (%1, %2) {chunk_id:-1,stop_gradient:[true]} : (tensor<1xf32>, tensor<f32>) -> tensor<1xb>
    (%4, %5) = "pd_op.while" (cond=%3, inputs=%1, %0) { 
    ^%arg_0 {stop_gradient:true}, %arg_1 {stop_gradient:true}
        (%6) = "pd_op.full" () {chunk_id:-1,dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
        (%7) = "pd_op.scale" (%arg_0, %6) {bias:1,bias_after_scale:true,chunk_id:-1,stop_gradient:[true]} : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
        (%8) = "pd_op.tanh" (%arg_1) {chunk_id:-1,stop_gradient:[true]} : (tensor<2x6xf32>) -> tensor<4x6xf32>
        (%9) = "pd_op.full" () {chunk_id:-1,dtype:float32,place:Place(undefined:0),shape:[],stop_gradient:[true],value:3} : () -> tensor<f32>
        (%10) = "pd_op.less_than" (%7, %9) {chunk_id:-1,stop_gradient:[true]} : (tensor<1xf32>, tensor<f32>) -> tensor<1xb>
        () = "cf.yield" (%10, %7, %8) {chunk_id:-1} : (tensor<1xb>, tensor<1xf32>, tensor<4x6xf32>) -> 
    }
    () = "builtin.shadow_output" (%4) {chunk_id:-1,output_name:"y0"} : (tensor<1xf32>) -> 
    () = "builtin.shadow_output" (%5) {chunk_id:-1,output_name:"y1"} : (tensor<2x6xf32>) -> 
}
