// RUN: pirc opt %s -p 'inplace' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x0",place:Place(undefined:0),shape:[3],stop_gradient:[true]} : () -> tensor<3xf32>
    (%1) = "pd_op.full" () {dtype:float32,place:Place(undefined:0),shape:[3],stop_gradient:[true],value:2} : () -> tensor<3xf32>
    (%2) = "pd_op.add" (%1, %0) {stop_gradient:[true]} : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    (%3) = "pd_op.fetch" (%2) {col:0,name:"fetch_name_0",persistable:[true],stop_gradient:[true]} : (tensor<3xf32>) -> tensor<3xf32>
}
