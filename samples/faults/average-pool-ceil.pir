{
    (%x) = data () {name:"x"} -> tensor<1x2x5x5xf32>
    (%window) = full_int_array () {value:[2,2]}
    (%y) = pool2d (%x, %window) {adaptive:false,ceil_mode:true,data_format:"NCHW",exclusive:false,global_pooling:false,padding_algorithm:"EXPLICIT",paddings:[0,0],pooling_type:"avg",strides:[2,2]}
    (%out) = fetch (%y) {name:"y"}
}
