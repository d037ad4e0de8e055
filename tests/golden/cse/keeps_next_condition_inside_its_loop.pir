// RUN: pirc opt %s -p 'cse' --remarks
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2]} : () -> tensor<2xf32>
    (%1) = "pd_op.full" () {dtype:bool,place:Place(cpu),shape:[1],value:1} : () -> tensor<1xb>
    (%2) = "pd_op.full" () {dtype:bool,place:Place(cpu),shape:[1],value:0} : () -> tensor<1xb>
    (%3) = "pd_op.while" (cond=%1, inputs=%0) { 
    ^%arg_0 {}
        (%4) = "pd_op.full" () {dtype:bool,place:Place(cpu),shape:[1],value:0} : () -> tensor<1xb>
        (%5) = "pd_op.exp" (%arg_0) {} : (tensor<2xf32>) -> tensor<2xf32>
        () = "cf.yield" (%4, %5) {} : (tensor<1xb>, tensor<2xf32>) -> 
    }
    (%6) = "pd_op.logical_not" (%2) {} : (tensor<1xb>) -> tensor<1xb>
}
