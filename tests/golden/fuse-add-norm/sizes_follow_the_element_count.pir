// RUN: pirc opt %s -p 'fuse-add-norm' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[-1,4]} : () -> tensor<-1x4xf32>
    (%1) = "builtin.parameter" () {parameter_name:"w",persistable:[true]} : () -> tensor<4xf32>
    (%2) = "builtin.parameter" () {parameter_name:"b",persistable:[true]} : () -> tensor<4xf32>
    (%3) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),value:[-1,2]} : () -> tensor<2xi64>
    (%4) = "pd_op.reshape" (%0, %3) {} : (tensor<-1x4xf32>, tensor<2xi64>) -> tensor<-1x2xf32>
    (%5) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),value:[-1,4]} : () -> tensor<2xi64>
    (%6) = "pd_op.reshape" (%4, %5) {} : (tensor<-1x2xf32>, tensor<2xi64>) -> tensor<-1x4xf32>
    (%7) = "pd_op.add" (%0, %6) {} : (tensor<-1x4xf32>, tensor<-1x4xf32>) -> tensor<-1x4xf32>
    (%8, %9, %10) = "pd_op.layer_norm" (%7, %1, %2) {begin_norm_axis:1,epsilon:1e-05} : (tensor<-1x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<-1x4xf32>, tensor<-1xf32>, tensor<-1xf32>
    (%11) = "pd_op.fetch" (%8) {col:0,name:"o_out"} : (tensor<-1x4xf32>) -> tensor<-1x4xf32>
}
