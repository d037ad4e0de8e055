{
    (%x) = data () {name:"x"} -> tensor<1x4x6x6xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<4x4x3x3xf32>
    (%v) = builtin.parameter () {parameter_name:"v",persistable:[true]} -> tensor<4x4x3x3xf32>
    (%bias) = builtin.parameter () {parameter_name:"bias",persistable:[true]} -> tensor<1x4x1x1xf32>
    (%a) = conv2d (%x, %w) {}
    (%b) = add (%a, %bias) {}
    (%c) = conv2d (%x, %v) {}
    (%d) = add (%c, %bias) {}
    (%both) = builtin.combine (%b, %d) {}
    (%axis) = full () {value:1} -> tensor<1xi32>
    (%e) = concat (%both, %axis) {}
    (%y) = relu (%e) {}
    (%out) = fetch (%y) {name:"y"}
}
