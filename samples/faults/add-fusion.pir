{
    (%x) = data () {name:"x"} -> tensor<1x4x6x6xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<4x4x3x3xf32>
    (%row) = builtin.parameter () {parameter_name:"row",persistable:[true]} -> tensor<4xf32>
    (%c) = conv2d (%x, %w) {}
    (%y) = add (%c, %row) {}
    (%out) = fetch (%y) {name:"y"}
}
