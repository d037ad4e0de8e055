{
    (%0) = "pd_op.data" () {dtype:float32,name:"x4",place:Place(undefined:0),shape:[6],stop_gradient:[true]} : () -> tensor<6xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"x5",place:Place(undefined:0),shape:[6],stop_gradient:[true]} : () -> tensor<6xf32>
    (%2) = "pd_op.data" () {dtype:float32,name:"x6",place:Place(undefined:0),shape:[8,6],stop_gradient:[true]} : () -> tensor<8x6xf32>
    (%3) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"w3",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<6xf32>
    (%4) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"w2",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<8x6xf32>
    (%5) = "pd_op.data" () {dtype:float32,name:"x1",place:Place(undefined:0),shape:[8],stop_gradient:[true]} : () -> tensor<8xf32>
    (%6) = "pd_op.matmul" (%5, %4) {stop_gradient:[false],transpose_x:false,transpose_y:false} : (tensor<8xf32>, tensor<8x6xf32>) -> tensor<6xf32>
    (%7) = "pd_op.add" (%6, %3) {stop_gradient:[false]} : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xf32>
    (%8, %9) = "pd_op.add_grad" (%6, %3, %0) {axis:-1,stop_gradient:[false,false]} : (tensor<6xf32>, tensor<6xf32>, tensor<6xf32>) -> tensor<6xf32>, tensor<6xf32>
    (%10, %11) = "pd_op.matmul_grad" (%5, %4, %8) {stop_gradient:[false,false],transpose_x:false,transpose_y:false} : (tensor<8xf32>, tensor<8x6xf32>, tensor<6xf32>) -> <<NULL TYPE>>, tensor<8x6xf32>
    (%12) = "pd_op.add_" (%1, %9) {stop_gradient:[false]} : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xf32>
    (%13) = "pd_op.add_" (%2, %11) {stop_gradient:[false]} : (tensor<8x6xf32>, tensor<8x6xf32>) -> tensor<8x6xf32>
    (%14) = "pd_op.fetch" (%7) {col:0,name:"out0",persistable:[true],stop_gradient:[false]} : (tensor<6xf32>) -> tensor<6xf32>
    (%15) = "pd_op.fetch" (%12) {col:1,name:"out1",persistable:[true],stop_gradient:[false]} : (tensor<6xf32>) -> tensor<6xf32>
    (%16) = "pd_op.fetch" (%13) {col:2,name:"out2",persistable:[true],stop_gradient:[false]} : (tensor<8x6xf32>) -> tensor<8x6xf32>
}
