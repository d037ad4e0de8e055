// RUN: pirc opt %model -p prefer-fast-ops --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<2x3x4x4xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<1x3x1x1xf32>
    (%gate) = tanh (%w)
    (%gated) = multiply (%x, %gate)
    (%y) = add (%x, %gated)
    (%y_out) = fetch (%y) {name:"y"}
}
