{
    (%x) = data () {name:"x"} -> tensor<0x4xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<4x3xf32>
    (%b) = builtin.parameter () {parameter_name:"b",persistable:[true]} -> tensor<3xf32>
    (%m) = matmul (%x, %w) {}
    (%y) = add (%m, %b) {}
    (%out) = fetch (%y) {name:"y"}
}
