{
    (%0) = "pd_op.data" () {dtype:float32,name:"_jst.0.x.0",place:Place(undefined:0),shape:[2,4],stop_gradient:[false]} : () -> tensor<2x4xf32>
    () = "builtin.shadow_output" (%0) {output_name:"_jst.0.x.0"} : (tensor<2x4xf32>) -> 
}
