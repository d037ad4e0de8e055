// RUN: pirc opt %s -p 'fuse-add-norm' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"y",place:Place(undefined:0),shape:[-1,4]} : () -> tensor<-1x4xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"z",place:Place(undefined:0),shape:[-1,4]} : () -> tensor<-1x4xf32>
    (%2) = "builtin.parameter" () {parameter_name:"w",persistable:[true]} : () -> tensor<4xf32>
    (%3) = "builtin.parameter" () {parameter_name:"b",persistable:[true]} : () -> tensor<4xf32>
    (%4) = "pd_op.sin" (%0) {} : (tensor<-1x4xf32>) -> tensor<-1x4xf32>
    (%5) = "pd_op.exp" (%4) {} : (tensor<-1x4xf32>) -> tensor<-1x4xf32>
    (%6) = "pd_op.assign_out_" (%1, %4) {} : (tensor<-1x4xf32>, tensor<-1x4xf32>) -> tensor<-1x4xf32>
    (%7) = "pd_op.add" (%4, %5) {} : (tensor<-1x4xf32>, tensor<-1x4xf32>) -> tensor<-1x4xf32>
    (%8, %9, %10) = "pd_op.layer_norm" (%7, %2, %3) {begin_norm_axis:1,epsilon:1e-05} : (tensor<-1x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<-1x4xf32>, tensor<-1xf32>, tensor<-1xf32>
    (%11) = "pd_op.fetch" (%8) {col:0,name:"o_out"} : (tensor<-1x4xf32>) -> tensor<-1x4xf32>
}
