{
    (%x) = data () {name:"x"} -> tensor<3xf32>
    (%start) = full_int_array () {value:[1]}
    (%end) = full_int_array () {value:[2]}
    (%y) = slice (%x, %start, %end) {axes:[0],decrease_axis:[0],infer_flags:[1]}
    (%out) = fetch (%y) {name:"y"}
}
