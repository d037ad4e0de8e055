// RUN: pirc opt %s -p 'fold-conv-bn' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float16,name:"x",place:Place(undefined:0),shape:[1,2,3,3]} : () -> tensor<1x2x3x3xf16>
    (%1) = "builtin.parameter" () {parameter_name:"w",persistable:[true]} : () -> tensor<2x2x1x1xf16>
    (%2) = "builtin.parameter" () {parameter_name:"m",persistable:[true]} : () -> tensor<2xf32>
    (%3) = "builtin.parameter" () {parameter_name:"v",persistable:[true]} : () -> tensor<2xf32>
    (%4) = "builtin.parameter" () {parameter_name:"s",persistable:[true]} : () -> tensor<2xf32>
    (%5) = "builtin.parameter" () {parameter_name:"b",persistable:[true]} : () -> tensor<2xf32>
    (%6) = "pd_op.conv2d" (%0, %1) {data_format:"NCHW",dilations:[1,1],groups:1,padding_algorithm:"EXPLICIT",paddings:[0,0],strides:[1,1]} : (tensor<1x2x3x3xf16>, tensor<2x2x1x1xf16>) -> tensor<1x2x3x3xf16>
    (%7, %8, %9, %10, %11, %12) = "pd_op.batch_norm_" (%6, %2, %3, %4, %5) {data_format:"NCHW",epsilon:1e-05,is_test:true,momentum:0.9,trainable_statistics:false,use_global_stats:true} : (tensor<1x2x3x3xf16>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x3x3xf16>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<-1xu8>
    (%13) = "pd_op.fetch" (%7) {col:0,name:"o_out"} : (tensor<1x2x3x3xf16>) -> tensor<1x2x3x3xf16>
}
