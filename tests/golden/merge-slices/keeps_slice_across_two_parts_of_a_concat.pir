// RUN: pirc opt %s -p merge-slices --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%z) = data () {name:"z"} -> tensor<2x3xf32>
    (%v) = builtin.combine (%x, %z)
    (%axis) = full () {value:0} -> tensor<1xi32>
    (%a) = concat (%v, %axis)
    (%y_from) = full_int_array () {value:[1]}
    (%y_to) = full_int_array () {value:[3]}
    (%y) = slice (%a, %y_from, %y_to) {axes:[0],decrease_axis:[],infer_flags:[1]}
    (%y_out) = fetch (%y) {name:"y"}
}
