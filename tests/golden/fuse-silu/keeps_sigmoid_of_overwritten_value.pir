// RUN: pirc opt %s -p 'fuse-silu' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"y",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%2) = "pd_op.sigmoid" (%0) {} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    (%3) = "pd_op.relu_" (%0) {} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    (%4) = "pd_op.multiply" (%2, %0) {} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    (%5) = "pd_op.fetch" (%4) {col:0,name:"m_out"} : (tensor<2x2xf32>) -> tensor<2x2xf32>
}
