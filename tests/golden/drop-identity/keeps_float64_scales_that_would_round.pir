// RUN: pirc opt %s -p 'drop-identity' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float64,name:"x0",place:Place(undefined:0),shape:[2],stop_gradient:[true]} : () -> tensor<2xf64>
    (%1) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xf32>
    (%2) = "pd_op.scale" (%0, %1) {bias:-1.7e+09,bias_after_scale:true,stop_gradient:[true]} : (tensor<2xf64>, tensor<1xf32>) -> tensor<2xf64>
    (%3) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0.000277778} : () -> tensor<1xf32>
    (%4) = "pd_op.scale" (%2, %3) {bias:0,bias_after_scale:true,stop_gradient:[true]} : (tensor<2xf64>, tensor<1xf32>) -> tensor<2xf64>
    (%5) = "pd_op.fetch" (%4) {col:0,name:"fetch_name_0",persistable:[true],stop_gradient:[true]} : (tensor<2xf64>) -> tensor<2xf64>
}
