// RUN: pirc opt %s -p 'drop-identity' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x0",place:Place(undefined:0),shape:[-1,0],stop_gradient:[true]} : () -> tensor<-1x0xf32>
    (%1) = "pd_op.data" () {dtype:int64,name:"x1",place:Place(undefined:0),shape:[1],stop_gradient:[true]} : () -> tensor<1xi64>
    (%2) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[0]} : () -> tensor<1xi64>
    (%3) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[1]} : () -> tensor<1xi64>
    (%4) = "pd_op.slice" (%1, %2, %3) {axes:[0],decrease_axis:[0],infer_flags:[1],stop_gradient:[true]} : (tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<i64>
    (%5) = "pd_op.full" () {dtype:int64,place:Place(cpu),shape:[],stop_gradient:[true],value:0} : () -> tensor<i64>
    (%6) = "builtin.combine" (%4, %5) {stop_gradient:[true]} : (tensor<i64>, tensor<i64>) -> vec[tensor<i64>,tensor<i64>]
    (%7) = "pd_op.stack" (%6) {axis:0,stop_gradient:[true]} : (vec[tensor<i64>,tensor<i64>]) -> tensor<2xi64>
    (%8) = "pd_op.reshape" (%0, %7) {stop_gradient:[true]} : (tensor<-1x0xf32>, tensor<2xi64>) -> tensor<-1x0xf32>
    (%9) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[1]} : () -> tensor<1xi64>
    (%10) = "pd_op.sum" (%8, %9) {dtype:Undefined,keepdim:false,stop_gradient:[true]} : (tensor<-1x0xf32>, tensor<1xi64>) -> tensor<-1xf32>
    (%11) = "pd_op.fetch" (%10) {col:0,name:"fetch_name_0",persistable:[true],stop_gradient:[true]} : (tensor<-1xf32>) -> tensor<-1xf32>
}
