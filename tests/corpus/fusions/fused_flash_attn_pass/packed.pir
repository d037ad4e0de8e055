{
    (%0) = "pd_op.data" () {dtype:float16,name:"x",place:Place(undefined:0),shape:[1,16,3,2,16],stop_gradient:[true]} : () -> tensor<1x16x3x2x16xf16>
    (%1) = "pd_op.transpose" (%0) {perm:[2,0,3,1,4],stop_gradient:[true]} : (tensor<1x16x3x2x16xf16>) -> tensor<3x1x2x16x16xf16>
    (%2) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[0]} : () -> tensor<1xi64>
    (%3) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[1]} : () -> tensor<1xi64>
    (%4) = "pd_op.slice" (%1, %2, %3) {axes:[0],decrease_axis:[0],infer_flags:[1],stop_gradient:[true]} : (tensor<3x1x2x16x16xf16>, tensor<1xi64>, tensor<1xi64>) -> tensor<1x2x16x16xf16>
    (%5) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[1]} : () -> tensor<1xi64>
    (%6) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[2]} : () -> tensor<1xi64>
    (%7) = "pd_op.slice" (%1, %5, %6) {axes:[0],decrease_axis:[0],infer_flags:[1],stop_gradient:[true]} : (tensor<3x1x2x16x16xf16>, tensor<1xi64>, tensor<1xi64>) -> tensor<1x2x16x16xf16>
    (%8) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[2]} : () -> tensor<1xi64>
    (%9) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[3]} : () -> tensor<1xi64>
    (%10) = "pd_op.slice" (%1, %8, %9) {axes:[0],decrease_axis:[0],infer_flags:[1],stop_gradient:[true]} : (tensor<3x1x2x16x16xf16>, tensor<1xi64>, tensor<1xi64>) -> tensor<1x2x16x16xf16>
    (%11) = "pd_op.transpose" (%7) {perm:[0,1,3,2],stop_gradient:[true]} : (tensor<1x2x16x16xf16>) -> tensor<1x2x16x16xf16>
    (%12) = "pd_op.matmul" (%4, %11) {stop_gradient:[true],transpose_x:false,transpose_y:false} : (tensor<1x2x16x16xf16>, tensor<1x2x16x16xf16>) -> tensor<1x2x16x16xf16>
    (%13) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0.25} : () -> tensor<1xf32>
    (%14) = "pd_op.scale" (%12, %13) {bias:0,bias_after_scale:true,stop_gradient:[true]} : (tensor<1x2x16x16xf16>, tensor<1xf32>) -> tensor<1x2x16x16xf16>
    (%15) = "pd_op.softmax" (%14) {axis:-1,stop_gradient:[true]} : (tensor<1x2x16x16xf16>) -> tensor<1x2x16x16xf16>
    (%16) = "pd_op.matmul" (%15, %10) {stop_gradient:[true],transpose_x:false,transpose_y:false} : (tensor<1x2x16x16xf16>, tensor<1x2x16x16xf16>) -> tensor<1x2x16x16xf16>
    (%17) = "pd_op.transpose" (%16) {perm:[0,2,1,3],stop_gradient:[true]} : (tensor<1x2x16x16xf16>) -> tensor<1x16x2x16xf16>
    (%18) = "pd_op.assign" (%17) {stop_gradient:[true]} : (tensor<1x16x2x16xf16>) -> tensor<1x16x2x16xf16>
    (%19) = "pd_op.fetch" (%18) {col:0,name:"out0",stop_gradient:[true]} : (tensor<1x16x2x16xf16>) -> tensor<1x16x2x16xf16>
}
