// RUN: pirc opt %s -p 'inplace' --remarks --no-need-buffer a_out,xx --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"y",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%2) = "pd_op.exp" (%0) {} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    (%3) = "pd_op.relu" (%2) {} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    () = "builtin.shadow_output" (%2) {output_name:"a_out"} : (tensor<2x2xf32>) -> 
    () = "builtin.shadow_output" (%3) {output_name:"r_out"} : (tensor<2x2xf32>) -> 
}
