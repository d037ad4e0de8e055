{
    (%x) = data () {name:"x"} -> tensor<1x2x6x6xf32>
    (%size) = full_int_array () {value:[2,2]}
    (%y) = pool2d (%x, %size) {adaptive:true,ceil_mode:false,exclusive:true,global_pooling:false,paddings:[0,0],pooling_type:"max",strides:[1,1]}
    (%out) = fetch (%y) {name:"y"}
}
