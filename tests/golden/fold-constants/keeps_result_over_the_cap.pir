// RUN: pirc opt %s -p 'fold-constants{max-bytes=100}' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"y",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%2) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:1} : () -> tensor<1xf32>
    (%3) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),value:[8,2,2]} : () -> tensor<3xi64>
    (%4) = "pd_op.expand" (%2, %3) {} : (tensor<1xf32>, tensor<3xi64>) -> tensor<8x2x2xf32>
    (%5) = "pd_op.add" (%4, %0) {} : (tensor<8x2x2xf32>, tensor<2x2xf32>) -> tensor<8x2x2xf32>
    (%6) = "pd_op.fetch" (%5) {col:0,name:"c_out"} : (tensor<8x2x2xf32>) -> tensor<8x2x2xf32>
}
