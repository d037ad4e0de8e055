// RUN: pirc opt %s -p merge-slices --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<9x2xf32>
    (%a_from) = full_int_array () {value:[2]}
    (%a_to) = full_int_array () {value:[8]}
    (%a) = slice (%x, %a_from, %a_to) {axes:[0],decrease_axis:[],infer_flags:[1]}
    (%y_from) = full_int_array () {value:[1]}
    (%y_to) = full_int_array () {value:[4]}
    (%y) = slice (%a, %y_from, %y_to) {axes:[0],decrease_axis:[],infer_flags:[1]}
    (%y_out) = fetch (%y) {name:"y"}
}
