// RUN: pirc opt %s -p 'drop-identity' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x0",place:Place(undefined:0),shape:[3],stop_gradient:[true]} : () -> tensor<3xf32>
    (%1) = "pd_op.tanh" (%0) {stop_gradient:[true]} : (tensor<3xf32>) -> tensor<3xf32>
    (%2) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],stop_gradient:[true],value:0.1} : () -> tensor<1xf32>
    (%3, %4) = "pd_op.dropout" (%1, <<NULL VALUE>>, %2) {fix_seed:false,is_test:true,mode:"upscale_in_train",seed:0,stop_gradient:[true,true]} : (tensor<3xf32>, <<NULL TYPE>>, tensor<1xf32>) -> tensor<3xf32>, tensor<3xu8>
    (%5) = "pd_op.fetch" (%1) {col:0,name:"fetch_name_0",persistable:[true],stop_gradient:[true]} : (tensor<3xf32>) -> tensor<3xf32>
    (%6) = "pd_op.fetch" (%3) {col:1,name:"fetch_name_1",persistable:[true],stop_gradient:[true]} : (tensor<3xf32>) -> tensor<3xf32>
}
