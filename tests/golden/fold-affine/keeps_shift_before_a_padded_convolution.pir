// RUN: pirc opt %model -p fold-affine --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<1x2x4x4xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<2x2x3x3xf32>
    (%b) = builtin.parameter () {parameter_name:"b",persistable:[true]} -> tensor<1x2x1x1xf32>
    (%s) = add (%x, %b)
    (%y) = conv2d (%s, %w) {paddings:[1,1]}
    (%y_out) = fetch (%y) {name:"y"}
}
