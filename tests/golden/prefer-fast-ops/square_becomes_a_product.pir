// RUN: pirc opt %model -p prefer-fast-ops --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<3xf32>
    (%s) = add (%x, %w)
    (%y) = pow (%s) {y:2}
    (%y_out) = fetch (%y) {name:"y"}
}
