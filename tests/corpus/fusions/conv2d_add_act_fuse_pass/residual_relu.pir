{
    (%0) = "pd_op.data" () {dtype:float32,name:"residual",place:Place(undefined:0),shape:[3,32,8,8],stop_gradient:[true]} : () -> tensor<3x32x8x8xf32>
    (%1) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"b",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<1x32x1x1xf32>
    (%2) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"w",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<32x1x3x3xf32>
    (%3) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[3,1,8,8],stop_gradient:[true]} : () -> tensor<3x1x8x8xf32>
    (%4) = "pd_op.conv2d" (%3, %2) {data_format:"NCHW",dilations:[1,1],groups:1,padding_algorithm:"EXPLICIT",paddings:[1,1],stop_gradient:[false],strides:[1,1]} : (tensor<3x1x8x8xf32>, tensor<32x1x3x3xf32>) -> tensor<3x32x8x8xf32>
    (%5) = "pd_op.add" (%4, %1) {stop_gradient:[false]} : (tensor<3x32x8x8xf32>, tensor<1x32x1x1xf32>) -> tensor<3x32x8x8xf32>
    (%6) = "pd_op.add" (%0, %5) {stop_gradient:[false]} : (tensor<3x32x8x8xf32>, tensor<3x32x8x8xf32>) -> tensor<3x32x8x8xf32>
    (%7) = "pd_op.relu" (%6) {stop_gradient:[false]} : (tensor<3x32x8x8xf32>) -> tensor<3x32x8x8xf32>
    (%8) = "pd_op.assign" (%7) {stop_gradient:[false]} : (tensor<3x32x8x8xf32>) -> tensor<3x32x8x8xf32>
    (%9) = "pd_op.fetch" (%8) {col:0,name:"out0",stop_gradient:[false]} : (tensor<3x32x8x8xf32>) -> tensor<3x32x8x8xf32>
}
