{
    (%x) = data () {name:"x"} -> tensor<1x4x8x8xf32>
    (%window) = full_int_array () {value:[3,3]}
    (%y) = pool2d (%x, %window) {adaptive:false,ceil_mode:true,exclusive:true,global_pooling:false,paddings:[1,1],pooling_type:"avg",strides:[3,3]}
    (%out) = fetch (%y) {name:"y"}
}
