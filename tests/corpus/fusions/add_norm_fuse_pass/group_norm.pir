{
    (%0) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"b",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<6xf16>
    (%1) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"w",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<6xf16>
    (%2) = "pd_op.data" () {dtype:float16,name:"x",place:Place(undefined:0),shape:[2,6,4,2],stop_gradient:[true]} : () -> tensor<2x6x4x2xf16>
    (%3) = "pd_op.data" () {dtype:float16,name:"residual",place:Place(undefined:0),shape:[1,6,1,1],stop_gradient:[true]} : () -> tensor<1x6x1x1xf16>
    (%4) = "pd_op.add" (%2, %3) {stop_gradient:[true]} : (tensor<2x6x4x2xf16>, tensor<1x6x1x1xf16>) -> tensor<2x6x4x2xf16>
    (%5, %6, %7) = "pd_op.group_norm" (%4, %1, %0) {data_format:"NCHW",epsilon:1e-05,groups:2,stop_gradient:[false,false,false]} : (tensor<2x6x4x2xf16>, tensor<6xf16>, tensor<6xf16>) -> tensor<2x6x4x2xf16>, tensor<2x2xf16>, tensor<2x2xf16>
    (%8) = "pd_op.assign" (%5) {stop_gradient:[false]} : (tensor<2x6x4x2xf16>) -> tensor<2x6x4x2xf16>
    (%9) = "pd_op.fetch" (%8) {col:0,name:"out0",stop_gradient:[false]} : (tensor<2x6x4x2xf16>) -> tensor<2x6x4x2xf16>
    (%10) = "pd_op.assign" (%4) {stop_gradient:[true]} : (tensor<2x6x4x2xf16>) -> tensor<2x6x4x2xf16>
    (%11) = "pd_op.fetch" (%10) {col:1,name:"out1",stop_gradient:[true]} : (tensor<2x6x4x2xf16>) -> tensor<2x6x4x2xf16>
}
