{
    (%0) = "pd_op.data" () {dtype:float32,name:"state",place:Place(undefined:0),shape:[3,7],stop_gradient:[true]} : () -> tensor<3x7xf32>
    (%1) = "pd_op.full" () {dtype:int64,memory_offsets:[256],memory_sizes:[8],place:Place(undefined:0),shape:[1],stop_gradient:[true],value:0} : () -> tensor<1xi64>
    (%2) = "pd_op.full" () {dtype:int64,memory_offsets:[320],memory_sizes:[8],place:Place(undefined:0),shape:[1],stop_gradient:[true],value:5} : () -> tensor<1xi64>
    (%3) = "pd_op.full" () {dtype:int64,memory_offsets:[384],memory_sizes:[8],place:Place(undefined:0),shape:[1],stop_gradient:[true],value:1} : () -> tensor<1xi64>
    (%4) = "pd_op.less_than" (%1, %2) {memory_offsets:[576],memory_sizes:[1],stop_gradient:[true]} : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xb>
    (%5, %6) = "pd_op.while" (cond=%4, inputs=%1, %0) { 
    ^%arg_0 {stop_gradient:true}, %arg_1 {stop_gradient:true}
        (%7) = "pd_op.less_than" (%arg_0, %3) {memory_offsets:[576],memory_sizes:[1],stop_gradient:[true]} : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xb>
        (%8) = "pd_op.add" (%arg_0, %3) {memory_offsets:[448,512],memory_sizes:[8,8],stop_gradient:[true]} : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi64>
        (%9) = "pd_op.if" (%7) {stop_gradient:[true]} -> tensor<3x7xf32> {
            (%10) = "pd_op.sin" (%arg_1) {memory_offsets:[0,128],memory_sizes:[84,84],stop_gradient:[true]} : (tensor<3x7xf32>) -> tensor<3x7xf32>
            () = "cf.yield" (%10) {} : (tensor<3x7xf32>) -> 
        } else {
            (%11) = "pd_op.cos" (%arg_1) {memory_offsets:[0,128],memory_sizes:[84,84],stop_gradient:[true]} : (tensor<3x7xf32>) -> tensor<3x7xf32>
            () = "cf.yield" (%11) {} : (tensor<3x7xf32>) -> 
        }
        (%12) = "pd_op.less_than" (%8, %2) {memory_offsets:[576],memory_sizes:[1],stop_gradient:[true]} : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xb>
        () = "cf.yield" (%12, %8, %9) {} : (tensor<1xb>, tensor<1xi64>, tensor<3x7xf32>) -> 
    }
    (%13) = "pd_op.square" (%6) {memory_offsets:[256],memory_sizes:[84],stop_gradient:[true]} : (tensor<3x7xf32>) -> tensor<3x7xf32>
}
