{
    (%0) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"w",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<32x96xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[1,16,32],stop_gradient:[true]} : () -> tensor<1x16x32xf32>
    (%2) = "pd_op.data" () {dtype:float32,name:"bias",place:Place(undefined:0),shape:[96],stop_gradient:[true]} : () -> tensor<96xf32>
    (%3) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[3,32]} : () -> tensor<2xi64>
    (%4) = "pd_op.reshape" (%2, %3) {stop_gradient:[true]} : (tensor<96xf32>, tensor<2xi64>) -> tensor<3x32xf32>
    (%5) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[32,3,32]} : () -> tensor<3xi64>
    (%6) = "pd_op.reshape" (%0, %5) {stop_gradient:[false]} : (tensor<32x96xf32>, tensor<3xi64>) -> tensor<32x3x32xf32>
    (%7) = "pd_op.multihead_matmul" (%1, %6, %4, <<NULL VALUE>>) {alpha:0.353553,head_number:4,stop_gradient:[false],transpose_k:false,transpose_q:false,transpose_v:false} : (tensor<1x16x32xf32>, tensor<32x3x32xf32>, tensor<3x32xf32>, <<NULL TYPE>>) -> tensor<1x16x32xf32>
    (%8) = "pd_op.assign" (%7) {stop_gradient:[false]} : (tensor<1x16x32xf32>) -> tensor<1x16x32xf32>
    (%9) = "pd_op.fetch" (%8) {col:0,name:"out0",stop_gradient:[false]} : (tensor<1x16x32xf32>) -> tensor<1x16x32xf32>
}
