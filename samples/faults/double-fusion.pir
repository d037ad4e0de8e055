{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<3x6xf32>
    (%b) = builtin.parameter () {parameter_name:"b",persistable:[true]} -> tensor<6xf32>
    (%product) = matmul (%x, %w) {}
    (%layer) = add (%product, %b) {}
    (%first) = sigmoid (%layer) {}
    (%y) = tanh (%first) {}
    (%out) = fetch (%y) {name:"y"}
}
