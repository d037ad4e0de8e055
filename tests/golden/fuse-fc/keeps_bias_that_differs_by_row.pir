// RUN: pirc opt %s -p fuse-fc --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<3x4xf32>
    (%b) = builtin.parameter () {parameter_name:"b",persistable:[true]} -> tensor<2x4xf32>
    (%p) = matmul (%x, %w)
    (%s) = add (%p, %b)
    (%y) = relu (%s)
    (%y_out) = fetch (%y) {name:"y"}
}
