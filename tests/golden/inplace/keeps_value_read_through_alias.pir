// RUN: pirc opt %s -p 'inplace{mode=max}' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"y",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%2) = "pd_op.exp" (%0) {} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    (%3) = "pd_op.share_data_" (%2) {} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    (%4) = "pd_op.relu" (%2) {} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    (%5) = "pd_op.subtract" (%1, %3) {} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    (%6) = "pd_op.fetch" (%4) {col:0,name:"r_out"} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    (%7) = "pd_op.fetch" (%5) {col:0,name:"s_out"} : (tensor<2x2xf32>) -> tensor<2x2xf32>
}
