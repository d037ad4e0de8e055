// RUN: pirc opt %s -p 'drop-identity' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x0",place:Place(undefined:0),shape:[3],stop_gradient:[true]} : () -> tensor<3xf32>
    (%1) = "pd_op.tanh" (%0) {stop_gradient:[true]} : (tensor<3xf32>) -> tensor<3xf32>
    (%2) = "pd_op.full_int_array" () {dtype:int64,place:Place(cpu),stop_gradient:[true],value:[]} : () -> tensor<0xi64>
    (%3) = "pd_op.sum" (%0, %2) {dtype:Undefined,keepdim:false,stop_gradient:[true]} : (tensor<3xf32>, tensor<0xi64>) -> tensor<f32>
    (%4) = "pd_op.full" () {dtype:float32,place:Place(undefined:0),shape:[],stop_gradient:[true],value:0} : () -> tensor<f32>
    (%5) = "pd_op.less_than" (%3, %4) {stop_gradient:[true]} : (tensor<f32>, tensor<f32>) -> tensor<b>
    (%6) = "pd_op.if" (%5) {stop_gradient:[true]} -> tensor<3xf32> {
        (%7) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0.1} : () -> tensor<1xf32>
        (%8, %9) = "pd_op.dropout" (%1, <<NULL VALUE>>, %7) {fix_seed:false,is_test:true,mode:"upscale_in_train",seed:0,stop_gradient:[true,true]} : (tensor<3xf32>, <<NULL TYPE>>, tensor<1xf32>) -> tensor<3xf32>, tensor<3xu8>
        () = "cf.yield" (%8) {} : (tensor<3xf32>) -> 
    } else {
        (%10) = "pd_op.sin" (%1) {stop_gradient:[true]} : (tensor<3xf32>) -> tensor<3xf32>
        () = "cf.yield" (%10) {} : (tensor<3xf32>) -> 
    }
    (%11) = "pd_op.relu" (%6) {stop_gradient:[true]} : (tensor<3xf32>) -> tensor<3xf32>
    (%12) = "pd_op.add" (%11, %1) {stop_gradient:[true]} : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    (%13) = "pd_op.fetch" (%12) {col:0,name:"fetch_name_0",persistable:[true],stop_gradient:[true]} : (tensor<3xf32>) -> tensor<3xf32>
}
