// RUN: pirc opt %model -p share-weights --remarks --check --emit compact
// WEIGHT: a = 0.5
// WEIGHT: b = 0.5
{
    (%x) = data () {name:"x"} -> tensor<1x16xf32>
    (%a) = builtin.parameter () {parameter_name:"a",persistable:[true]} -> tensor<16x16xf32>
    (%b) = builtin.parameter () {parameter_name:"b",persistable:[true]} -> tensor<16x16xf32>
    (%h) = matmul (%x, %a)
    (%y) = matmul (%h, %b)
    (%y_out) = fetch (%y) {name:"y"}
}
