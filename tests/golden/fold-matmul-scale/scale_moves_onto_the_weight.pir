// RUN: pirc opt %s -p fold-matmul-scale --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<3x4xf32>
    (%p) = matmul (%x, %w)
    (%k) = full () {value:0.5} -> tensor<1xf32>
    (%y) = scale (%p, %k)
    (%y_out) = fetch (%y) {name:"y"}
}
