{
    (%0) = "pd_op.data" () {dtype:float32,name:"residual",place:Place(undefined:0),shape:[3,32,8,8],stop_gradient:[true]} : () -> tensor<3x32x8x8xf32>
    (%1) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"b",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<1x32x1x1xf32>
    (%2) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"w",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<32x1x3x3xf32>
    (%3) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[3,1,8,8],stop_gradient:[true]} : () -> tensor<3x1x8x8xf32>
    (%4, %5) = "pd_op.fused_conv2d_add_act" (%3, %2, %1, %0) {activation:"relu",data_format:"NCHW",dilations:[1,1],exhaustive_search:false,fuse_alpha:0,groups:1,padding_algorithm:"EXPLICIT",paddings:[1,1],split_channels:[],stop_gradient:[false,false],strides:[1,1],workspace_size_MB:32} : (tensor<3x1x8x8xf32>, tensor<32x1x3x3xf32>, tensor<1x32x1x1xf32>, tensor<3x32x8x8xf32>) -> tensor<3x32x8x8xf32>, vec[]
    (%6) = "pd_op.assign" (%4) {stop_gradient:[false]} : (tensor<3x32x8x8xf32>) -> tensor<3x32x8x8xf32>
    (%7) = "pd_op.fetch" (%6) {col:0,name:"out0",stop_gradient:[false]} : (tensor<3x32x8x8xf32>) -> tensor<3x32x8x8xf32>
}
