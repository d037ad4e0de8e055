// RUN: pirc opt %s -p 'cse' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%1) = "pd_op.data" () {dtype:int64,name:"k",place:Place(undefined:0),shape:[1]} : () -> tensor<1xi64>
    (%2) = "pd_op.full" () {dtype:int64,place:Place(cpu),shape:[1],value:0} : () -> tensor<1xi64>
    (%3) = "pd_op.maximum" (%1, %2) {} : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi64>
    (%4) = "pd_op.full" () {dtype:int64,place:Place(cpu),shape:[1],value:0} : () -> tensor<1xi64>
    (%5) = "pd_op.full" () {dtype:int64,place:Place(cpu),shape:[1],value:3} : () -> tensor<1xi64>
    (%6) = "pd_op.less_than" (%4, %5) {} : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xb>
    (%7, %8) = "pd_op.while" (cond=%6, inputs=%4, %0) { 
    ^%arg_0 {}, %arg_1 {}
        (%9) = "pd_op.sin" (%arg_1) {} : (tensor<2x2xf32>) -> tensor<2x2xf32>
        (%10) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:1} : () -> tensor<1xf32>
        (%11) = "pd_op.scale" (%arg_0, %10) {bias:1,bias_after_scale:true} : (tensor<1xi64>, tensor<1xf32>) -> tensor<1xi64>
        (%12) = "pd_op.less_than" (%11, %5) {} : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xb>
        () = "cf.yield" (%12, %11, %9) {} : (tensor<1xb>, tensor<1xi64>, tensor<2x2xf32>) -> 
    }
    (%13) = "pd_op.fetch" (%8) {col:0,name:"r_out"} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    (%14) = "pd_op.fetch" (%3) {col:0,name:"e_out"} : (tensor<1xi64>) -> tensor<1xi64>
}
