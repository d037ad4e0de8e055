// RUN: pirc opt %s -p fold-padding --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<1x2x4x4xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<2x2x3x3xf32>
    (%fill) = full () {value:1} -> tensor<1xf32>
    (%p) = pad (%x, %fill) {paddings:[0,0,0,0,1,1,1,1]}
    (%y) = conv2d (%p, %w)
    (%y_out) = fetch (%y) {name:"y"}
}
