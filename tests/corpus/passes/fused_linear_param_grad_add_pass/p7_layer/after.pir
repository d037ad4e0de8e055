{
    (%0) = "pd_op.data" () {dtype:float32,name:"x1",place:Place(undefined:0),shape:[2,3,4],stop_gradient:[true],struct_name:"/L/"} : () -> tensor<2x3x4xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"x2",place:Place(undefined:0),shape:[2,3,5],stop_gradient:[true],struct_name:"/L/"} : () -> tensor<2x3x5xf32>
    (%2) = "pd_op.data" () {dtype:float32,name:"x3",place:Place(undefined:0),shape:[4,5],stop_gradient:[true],struct_name:"/L/"} : () -> tensor<4x5xf32>
    (%3, %4) = "pd_op.fused_linear_param_grad_add" (%0, %1, %2, <<NULL VALUE>>) {has_bias:false,multi_precision:false,stop_gradient:[true,true]} : (tensor<2x3x4xf32>, tensor<2x3x5xf32>, tensor<4x5xf32>, <<NULL TYPE>>) -> tensor<4x5xf32>, tensor<0xf32>
    (%5) = "pd_op.fetch" (%3) {col:0,name:"out0",persistable:[true],stop_gradient:[true]} : (tensor<4x5xf32>) -> tensor<4x5xf32>
}
