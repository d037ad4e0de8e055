{
    (%x) = data () {name:"x"} -> tensor<2x4x6x6xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<4x4x1x1xf32>
    (%c) = conv2d (%x, %w) {}
    (%shape) = full_int_array () {value:[2,4,36]}
    (%r) = reshape (%c, %shape) {}
    (%t) = transpose (%r) {perm:[0,2,1]}
    (%v) = builtin.parameter () {parameter_name:"v",persistable:[true]} -> tensor<4x5xf32>
    (%y) = matmul (%t, %v) {}
    (%out) = fetch (%y) {name:"y"}
}
