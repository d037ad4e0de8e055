{
    (%0) = "pd_op.data" () {dtype:float16,name:"q",place:Place(undefined:0),shape:[1,16,2,16],stop_gradient:[true]} : () -> tensor<1x16x2x16xf16>
    (%1) = "pd_op.data" () {dtype:float16,name:"k",place:Place(undefined:0),shape:[1,16,2,16],stop_gradient:[true]} : () -> tensor<1x16x2x16xf16>
    (%2) = "pd_op.data" () {dtype:float16,name:"v",place:Place(undefined:0),shape:[1,16,2,16],stop_gradient:[true]} : () -> tensor<1x16x2x16xf16>
    (%3) = "pd_op.data" () {dtype:float16,name:"mask",place:Place(undefined:0),shape:[1,2,16,16],stop_gradient:[true]} : () -> tensor<1x2x16x16xf16>
    (%4) = "pd_op.transpose" (%0) {perm:[0,2,1,3],stop_gradient:[true]} : (tensor<1x16x2x16xf16>) -> tensor<1x2x16x16xf16>
    (%5) = "pd_op.transpose" (%1) {perm:[0,2,1,3],stop_gradient:[true]} : (tensor<1x16x2x16xf16>) -> tensor<1x2x16x16xf16>
    (%6) = "pd_op.transpose" (%2) {perm:[0,2,1,3],stop_gradient:[true]} : (tensor<1x16x2x16xf16>) -> tensor<1x2x16x16xf16>
    (%7) = "pd_op.transpose" (%5) {perm:[0,1,3,2],stop_gradient:[true]} : (tensor<1x2x16x16xf16>) -> tensor<1x2x16x16xf16>
    (%8) = "pd_op.matmul" (%4, %7) {stop_gradient:[true],transpose_x:false,transpose_y:false} : (tensor<1x2x16x16xf16>, tensor<1x2x16x16xf16>) -> tensor<1x2x16x16xf16>
    (%9) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0.25} : () -> tensor<1xf32>
    (%10) = "pd_op.scale" (%8, %9) {bias:0,bias_after_scale:true,stop_gradient:[true]} : (tensor<1x2x16x16xf16>, tensor<1xf32>) -> tensor<1x2x16x16xf16>
    (%11) = "pd_op.add" (%10, %3) {stop_gradient:[true]} : (tensor<1x2x16x16xf16>, tensor<1x2x16x16xf16>) -> tensor<1x2x16x16xf16>
    (%12) = "pd_op.softmax" (%11) {axis:-1,stop_gradient:[true]} : (tensor<1x2x16x16xf16>) -> tensor<1x2x16x16xf16>
    (%13) = "pd_op.matmul" (%12, %6) {stop_gradient:[true],transpose_x:false,transpose_y:false} : (tensor<1x2x16x16xf16>, tensor<1x2x16x16xf16>) -> tensor<1x2x16x16xf16>
    (%14) = "pd_op.transpose" (%13) {perm:[0,2,1,3],stop_gradient:[true]} : (tensor<1x2x16x16xf16>) -> tensor<1x16x2x16xf16>
    (%15) = "pd_op.assign" (%14) {stop_gradient:[true]} : (tensor<1x16x2x16xf16>) -> tensor<1x16x2x16xf16>
    (%16) = "pd_op.fetch" (%15) {col:0,name:"out0",stop_gradient:[true]} : (tensor<1x16x2x16xf16>) -> tensor<1x16x2x16xf16>
}
