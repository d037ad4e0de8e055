{
    (%x) = data () {name:"x"} -> tensor<1x2x4x4xf32>
    (%window) = full_int_array () {value:[3,3]}
    (%pooled) = pool2d (%x, %window) {adaptive:false,ceil_mode:false,data_format:"NCHW",exclusive:true,global_pooling:false,padding_algorithm:"EXPLICIT",paddings:[0,0],pooling_type:"max",strides:[1,1]}
    (%axis) = full () {value:-3} -> tensor<1xi32>
    (%items) = builtin.combine (%pooled, %pooled) {}
    (%y) = concat (%items, %axis) {}
    (%out) = fetch (%y) {name:"y"}
}
