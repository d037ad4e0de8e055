{
    (%0) = "pd_op.data" () {dtype:float64,name:"x1",place:Place(undefined:0),shape:[2,8],stop_gradient:[true]} : () -> tensor<2x8xf64>
    (%1) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0.51} : () -> tensor<1xf32>
    (%2) = "pd_op.scale" (%0, %1) {bias:0.17,bias_after_scale:true,stop_gradient:[true]} : (tensor<2x8xf64>, tensor<1xf32>) -> tensor<2x8xf64>
    (%3) = "pd_op.fetch" (%2) {col:0,name:"out0",persistable:[true],stop_gradient:[true]} : (tensor<2x8xf64>) -> tensor<2x8xf64>
}
