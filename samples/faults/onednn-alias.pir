{
    (%x) = data () {name:"x"} -> tensor<2x4xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<4x4xf32>
    (%a) = matmul (%x, %w) {}
    (%b) = silu (%a) {}
    (%y) = add (%b, %a) {}
    (%out) = fetch (%y) {name:"y"}
}
