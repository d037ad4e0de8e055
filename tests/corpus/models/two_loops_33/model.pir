{
    (%0) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"n_0.w_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<4xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[3,4],stop_gradient:[false]} : () -> tensor<3x4xf32>
    (%2) = "pd_op.data" () {dtype:float32,name:"y",place:Place(undefined:0),shape:[3,4],stop_gradient:[false]} : () -> tensor<3x4xf32>
    (%3) = "pd_op.full" () {dtype:int64,place:Place(undefined:0),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xi64>
    (%4) = "pd_op.full" () {dtype:int64,place:Place(undefined:0),shape:[],stop_gradient:[true],value:2} : () -> tensor<i64>
    (%5) = "pd_op.less_than" (%3, %4) {stop_gradient:[true]} : (tensor<1xi64>, tensor<i64>) -> tensor<1xb>
    (%6, %7) = "pd_op.while" (cond=%5, inputs=%3, %1) { 
    ^%arg_0 {}, %arg_1 {}
        (%8) = "pd_op.add" (%arg_1, %0) {stop_gradient:[false]} : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
        (%9) = "pd_op.tanh" (%8) {stop_gradient:[false]} : (tensor<3x4xf32>) -> tensor<3x4xf32>
        (%10) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
        (%11) = "pd_op.scale" (%arg_0, %10) {bias:1,bias_after_scale:true,stop_gradient:[true]} : (tensor<1xi64>, tensor<1xf32>) -> tensor<1xi64>
        (%12) = "pd_op.full" () {dtype:int64,place:Place(undefined:0),shape:[],stop_gradient:[true],value:2} : () -> tensor<i64>
        (%13) = "pd_op.less_than" (%11, %12) {stop_gradient:[true]} : (tensor<1xi64>, tensor<i64>) -> tensor<1xb>
        () = "cf.yield" (%13, %11, %9) {} : (tensor<1xb>, tensor<1xi64>, tensor<3x4xf32>) -> 
    }
    (%14) = "pd_op.full" () {dtype:int64,place:Place(undefined:0),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xi64>
    (%15) = "pd_op.full" () {dtype:int64,place:Place(undefined:0),shape:[],stop_gradient:[true],value:2} : () -> tensor<i64>
    (%16) = "pd_op.less_than" (%14, %15) {stop_gradient:[true]} : (tensor<1xi64>, tensor<i64>) -> tensor<1xb>
    (%17, %18) = "pd_op.while" (cond=%16, inputs=%14, %7) { 
    ^%arg_2 {}, %arg_3 {}
        (%19) = "pd_op.multiply" (%arg_3, %2) {stop_gradient:[false]} : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
        (%20) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
        (%21) = "pd_op.scale" (%arg_2, %20) {bias:1,bias_after_scale:true,stop_gradient:[true]} : (tensor<1xi64>, tensor<1xf32>) -> tensor<1xi64>
        (%22) = "pd_op.full" () {dtype:int64,place:Place(undefined:0),shape:[],stop_gradient:[true],value:2} : () -> tensor<i64>
        (%23) = "pd_op.less_than" (%21, %22) {stop_gradient:[true]} : (tensor<1xi64>, tensor<i64>) -> tensor<1xb>
        () = "cf.yield" (%23, %21, %19) {} : (tensor<1xb>, tensor<1xi64>, tensor<3x4xf32>) -> 
    }
    (%24) = "pd_op.fetch" (%18) {col:0,name:"fetch_name_0",persistable:[true],stop_gradient:[false]} : (tensor<3x4xf32>) -> tensor<3x4xf32>
}
