// RUN: pirc opt %s -p 'drop-identity' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:int64,name:"x",place:Place(undefined:0),shape:[4]} : () -> tensor<4xi64>
    (%1) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:2} : () -> tensor<1xf32>
    (%2) = "pd_op.scale" (%0, %1) {bias:1,bias_after_scale:false} : (tensor<4xi64>, tensor<1xf32>) -> tensor<4xi64>
    (%3) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:3} : () -> tensor<1xf32>
    (%4) = "pd_op.scale" (%2, %3) {bias:0,bias_after_scale:true} : (tensor<4xi64>, tensor<1xf32>) -> tensor<4xi64>
    (%5) = "pd_op.fetch" (%4) {col:0,name:"b_out"} : (tensor<4xi64>) -> tensor<4xi64>
}
