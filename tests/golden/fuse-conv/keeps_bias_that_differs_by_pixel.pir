// RUN: pirc opt %s -p fuse-conv --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<1x2x4x4xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<2x2x3x3xf32>
    (%b) = builtin.parameter () {parameter_name:"b",persistable:[true]} -> tensor<1x2x2x2xf32>
    (%c) = conv2d (%x, %w)
    (%s) = add (%c, %b)
    (%y) = relu (%s)
    (%y_out) = fetch (%y) {name:"y"}
}
