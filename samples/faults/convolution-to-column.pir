{
    (%x) = data () {name:"x"} -> tensor<1x1x6x4xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<2x1x1x3xf32>
    (%y) = conv2d (%x, %w) {strides:[1,3]}
    (%out) = fetch (%y) {name:"y"}
}
