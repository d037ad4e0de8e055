{
    (%x) = data () {name:"x"} -> tensor<1x5x6x4xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<8x4x3x3xf32>
    (%c) = conv2d (%x, %w) {data_format:"NHWC"}
    (%t) = transpose (%c) {perm:[0,3,1,2]}
    (%r) = relu (%t) {}
    (%y) = sin (%r) {}
    (%out) = fetch (%y) {name:"y"}
}
