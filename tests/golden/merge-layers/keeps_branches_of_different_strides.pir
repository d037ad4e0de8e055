// RUN: pirc opt %model -p merge-layers --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<1x2x4x4xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<2x2x3x3xf32>
    (%v) = builtin.parameter () {parameter_name:"v",persistable:[true]} -> tensor<2x2x1x1xf32>
    (%a) = conv2d (%x, %w) {paddings:[1,1]}
    (%b) = conv2d (%x, %v) {strides:[4,4]}
    (%y) = add (%a, %b)
    (%y_out) = fetch (%y) {name:"y"}
}
