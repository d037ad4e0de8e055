{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%start) = full_int_array () {value:[-5]}
    (%end) = full_int_array () {value:[2]}
    (%y) = slice (%x, %start, %end) {axes:[1],decrease_axis:[],infer_flags:[1]}
    (%out) = fetch (%y) {name:"y"}
}
