{
    (%0) = "pd_op.data" () {dtype:float64,name:"x1",place:Place(undefined:0),shape:[2,8],stop_gradient:[true]} : () -> tensor<2x8xf64>
    (%1) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0.3} : () -> tensor<1xf32>
    (%2) = "pd_op.scale" (%0, %1) {bias:0,bias_after_scale:true,stop_gradient:[true]} : (tensor<2x8xf64>, tensor<1xf32>) -> tensor<2x8xf64>
    (%3) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%4) = "pd_op.scale" (%2, %3) {bias:0.1,bias_after_scale:true,stop_gradient:[true]} : (tensor<2x8xf64>, tensor<1xf32>) -> tensor<2x8xf64>
    (%5) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1.7} : () -> tensor<1xf32>
    (%6) = "pd_op.scale" (%4, %5) {bias:0,bias_after_scale:true,stop_gradient:[true]} : (tensor<2x8xf64>, tensor<1xf32>) -> tensor<2x8xf64>
    (%7) = "pd_op.fetch" (%6) {col:0,name:"out0",persistable:[true],stop_gradient:[true]} : (tensor<2x8xf64>) -> tensor<2x8xf64>
}
