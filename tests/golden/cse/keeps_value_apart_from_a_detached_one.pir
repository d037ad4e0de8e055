// RUN: pirc opt %s -p 'cse' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x0",place:Place(undefined:0),shape:[3],stop_gradient:[true]} : () -> tensor<3xf32>
    (%1) = "pd_op.tanh" (%0) {stop_gradient:[true]} : (tensor<3xf32>) -> tensor<3xf32>
    (%2) = "pd_op.share_data_" (%1) {stop_gradient:[true]} : (tensor<3xf32>) -> tensor<3xf32>
    (%3) = "pd_op.tanh" (%0) {stop_gradient:[true]} : (tensor<3xf32>) -> tensor<3xf32>
    (%4) = "pd_op.relu" (%3) {stop_gradient:[true]} : (tensor<3xf32>) -> tensor<3xf32>
    (%5) = "pd_op.add" (%4, %2) {stop_gradient:[true]} : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    (%6) = "pd_op.fetch" (%5) {col:0,name:"fetch_name_0",persistable:[true],stop_gradient:[true]} : (tensor<3xf32>) -> tensor<3xf32>
}
