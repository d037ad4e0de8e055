{
    (%0) = "pd_op.data" () {dtype:float32,name:"x1",place:Place(undefined:0),shape:[2,-1],stop_gradient:[true]} : () -> tensor<2x-1xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"x2",place:Place(undefined:0),shape:[-1,4],stop_gradient:[true]} : () -> tensor<-1x4xf32>
    (%2) = "pd_op.data" () {dtype:float32,name:"x3",place:Place(undefined:0),shape:[4],stop_gradient:[true]} : () -> tensor<4xf32>
    (%3) = "pd_op.matmul" (%0, %1) {stop_gradient:[true],transpose_x:false,transpose_y:false} : (tensor<2x-1xf32>, tensor<-1x4xf32>) -> tensor<2x4xf32>
    (%4) = "pd_op.add" (%3, %2) {stop_gradient:[true]} : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
    (%5) = "pd_op.fetch" (%4) {col:0,name:"out0",persistable:[true],stop_gradient:[true]} : (tensor<2x4xf32>) -> tensor<2x4xf32>
}
