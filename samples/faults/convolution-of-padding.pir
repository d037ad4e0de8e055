{
    (%x) = data () {name:"x"} -> tensor<2x32x5x1xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<5x32x1x1xf32>
    (%b) = builtin.parameter () {parameter_name:"b",persistable:[true]} -> tensor<1x5x1x1xf32>
    (%c) = conv2d (%x, %w) {dilations:[3,3],paddings:[2,4,1,4],strides:[1,2]}
    (%y) = add (%c, %b) {}
    (%out) = fetch (%y) {name:"y"}
}
