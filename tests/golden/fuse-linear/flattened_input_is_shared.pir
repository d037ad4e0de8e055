// RUN: pirc opt %s -p 'fuse-linear' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[-1,3,4]} : () -> tensor<-1x3x4xf32>
    (%1) = "builtin.parameter" () {parameter_name:"w",persistable:[true]} : () -> tensor<4x5xf32>
    (%2) = "builtin.parameter" () {parameter_name:"b",persistable:[true]} : () -> tensor<5xf32>
    (%3) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),value:[-1,4]} : () -> tensor<2xi64>
    (%4) = "pd_op.reshape" (%0, %3) {} : (tensor<-1x3x4xf32>, tensor<2xi64>) -> tensor<-1x4xf32>
    (%5) = "pd_op.matmul" (%4, %1) {transpose_x:false,transpose_y:false} : (tensor<-1x4xf32>, tensor<4x5xf32>) -> tensor<-1x5xf32>
    (%6) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),value:[-1,3,5]} : () -> tensor<3xi64>
    (%7) = "pd_op.reshape" (%5, %6) {} : (tensor<-1x5xf32>, tensor<3xi64>) -> tensor<-1x3x5xf32>
    (%8) = "pd_op.add" (%7, %2) {} : (tensor<-1x3x5xf32>, tensor<5xf32>) -> tensor<-1x3x5xf32>
    (%9) = "pd_op.fetch" (%8) {col:0,name:"s_out"} : (tensor<-1x3x5xf32>) -> tensor<-1x3x5xf32>
    (%10) = "pd_op.fetch" (%4) {col:0,name:"f_out"} : (tensor<-1x4xf32>) -> tensor<-1x4xf32>
}
