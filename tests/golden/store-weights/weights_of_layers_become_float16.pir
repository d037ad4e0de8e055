// RUN: pirc opt %model -p store-weights --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<1x64xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<64x64xf32>
    (%b) = builtin.parameter () {parameter_name:"b",persistable:[true]} -> tensor<64xf32>
    (%h) = matmul (%x, %w)
    (%y) = add (%h, %b)
    (%y_out) = fetch (%y) {name:"y"}
}
