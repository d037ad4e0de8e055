{
    (%x) = data () {name:"x"} -> tensor<2x8xf32>
    (%b) = data () {name:"b"} -> tensor<16xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<8x16xf32>
    (%bias) = sin (%b)
    (%m) = matmul (%x, %w) {}
    (%y) = add (%m, %bias) {}
    (%out) = fetch (%y) {name:"y"}
}
