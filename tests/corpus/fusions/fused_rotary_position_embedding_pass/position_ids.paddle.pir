{
    (%0) = "pd_op.data" () {dtype:float32,name:"q",place:Place(undefined:0),shape:[2,8,2,16],stop_gradient:[true]} : () -> tensor<2x8x2x16xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"k",place:Place(undefined:0),shape:[2,8,2,16],stop_gradient:[true]} : () -> tensor<2x8x2x16xf32>
    (%2) = "pd_op.data" () {dtype:int64,name:"position_ids",place:Place(undefined:0),shape:[2,8],stop_gradient:[true]} : () -> tensor<2x8xi64>
    (%3) = "pd_op.data" () {dtype:float32,name:"cos",place:Place(undefined:0),shape:[1,8,1,16],stop_gradient:[true]} : () -> tensor<1x8x1x16xf32>
    (%4) = "pd_op.data" () {dtype:float32,name:"sin",place:Place(undefined:0),shape:[1,8,1,16],stop_gradient:[true]} : () -> tensor<1x8x1x16xf32>
    (%5, %6, %7) = "pd_op.fused_rotary_position_embedding" (%0, %1, <<NULL VALUE>>, %4, %3, %2) {rotary_emb_base:10000,stop_gradient:[true,true,true],time_major:false,use_neox_rotary_style:false} : (tensor<2x8x2x16xf32>, tensor<2x8x2x16xf32>, <<NULL TYPE>>, tensor<1x8x1x16xf32>, tensor<1x8x1x16xf32>, tensor<2x8xi64>) -> tensor<2x8x2x16xf32>, tensor<2x8x2x16xf32>, tensor<0xf32>
    (%8) = "pd_op.assign" (%5) {stop_gradient:[true]} : (tensor<2x8x2x16xf32>) -> tensor<2x8x2x16xf32>
    (%9) = "pd_op.fetch" (%8) {col:0,name:"out0",stop_gradient:[true]} : (tensor<2x8x2x16xf32>) -> tensor<2x8x2x16xf32>
    (%10) = "pd_op.assign" (%6) {stop_gradient:[true]} : (tensor<2x8x2x16xf32>) -> tensor<2x8x2x16xf32>
    (%11) = "pd_op.fetch" (%10) {col:1,name:"out1",stop_gradient:[true]} : (tensor<2x8x2x16xf32>) -> tensor<2x8x2x16xf32>
}
