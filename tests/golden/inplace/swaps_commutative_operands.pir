// RUN: pirc opt %s -p 'inplace{mode=max}' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"y",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%2) = "pd_op.exp" (%1) {} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    (%3) = "pd_op.add" (%0, %2) {} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    (%4) = "pd_op.fetch" (%3) {col:0,name:"b_out"} : (tensor<2x2xf32>) -> tensor<2x2xf32>
}
