// RUN: pirc opt %model -p fold-affine --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<1x2x4x4xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<2x2x3x3xf32>
    (%k) = builtin.parameter () {parameter_name:"k",persistable:[true]} -> tensor<1x2x1x1xf32>
    (%c) = conv2d (%x, %w)
    (%y) = multiply (%c, %k)
    (%y_out) = fetch (%y) {name:"y"}
}
