{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,8],stop_gradient:[true]} : () -> tensor<2x8xf32>
    (%1) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_1.b_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<4xf32>
    (%2) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_1.w_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<16x4xf32>
    (%3) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_0.b_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<16xf32>
    (%4) = "builtin.parameter" () {is_distributed:[false],is_parameter:[true],need_clip:[true],parameter_name:"linear_0.w_0",persistable:[true],stop_gradient:[false],trainable:[true]} : () -> tensor<8x16xf32>
    (%5) = "pd_op.matmul" (%0, %4) {memory_offsets:[0],memory_sizes:[128],stop_gradient:[false],struct_name:"/Sequential/Linear/",transpose_x:false,transpose_y:false} : (tensor<2x8xf32>, tensor<8x16xf32>) -> tensor<2x16xf32>
    (%6) = "pd_op.add_" (%5, %3) {stop_gradient:[false],struct_name:"/Sequential/Linear/"} : (tensor<2x16xf32>, tensor<16xf32>) -> tensor<2x16xf32>
    (%7) = "pd_op.relu_" (%6) {stop_gradient:[false],struct_name:"/Sequential/ReLU/"} : (tensor<2x16xf32>) -> tensor<2x16xf32>
    (%8) = "pd_op.full" () {dtype:float32,memory_offsets:[128],memory_sizes:[4],place:Place(cpu),shape:[1],stop_gradient:[true],struct_name:"/Sequential/Dropout/",value:0.1} : () -> tensor<1xf32>
    (%9, %10) = "pd_op.dropout_" (%7, <<NULL VALUE>>, %8) {fix_seed:false,is_test:true,memory_offsets:[192],memory_sizes:[32],mode:"upscale_in_train",seed:0,stop_gradient:[false,false],struct_name:"/Sequential/Dropout/"} : (tensor<2x16xf32>, <<NULL TYPE>>, tensor<1xf32>) -> tensor<2x16xf32>, tensor<2x16xu8>
    (%11) = "pd_op.matmul" (%9, %2) {memory_offsets:[128],memory_sizes:[32],stop_gradient:[false],struct_name:"/Sequential/Linear_1/",transpose_x:false,transpose_y:false} : (tensor<2x16xf32>, tensor<16x4xf32>) -> tensor<2x4xf32>
    (%12) = "pd_op.add_" (%11, %1) {stop_gradient:[false],struct_name:"/Sequential/Linear_1/"} : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
    (%13) = "pd_op.softmax_" (%12) {axis:-1,stop_gradient:[false]} : (tensor<2x4xf32>) -> tensor<2x4xf32>
}
