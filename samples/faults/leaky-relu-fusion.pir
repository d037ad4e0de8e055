{
    (%x) = data () {name:"x"} -> tensor<1x4x6x6xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<4x4x3x3xf32>
    (%c) = conv2d (%x, %w) {}
    (%y) = leaky_relu (%c) {negative_slope:0.1}
    (%out) = fetch (%y) {name:"y"}
}
