// RUN: pirc opt %s -p merge-reshapes --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<2x3x4xf32>
    (%a) = transpose (%x) {perm:[1,0,2]}
    (%s) = full_int_array () {value:[4,6]}
    (%y) = reshape (%a, %s)
    (%y_out) = fetch (%y) {name:"y"}
}
