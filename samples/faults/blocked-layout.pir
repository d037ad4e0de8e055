{
    (%x) = data () {name:"x"} -> tensor<1x16x6x6xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<16x1x3x3xf32>
    (%size) = full_int_array () {value:[]}
    (%c) = conv2d_transpose (%x, %w, %size) {groups:16}
    (%start) = full_int_array () {value:[2]}
    (%end) = full_int_array () {value:[5]}
    (%y) = slice (%c, %start, %end) {axes:[1],decrease_axis:[],infer_flags:[1]}
    (%out) = fetch (%y) {name:"y"}
}
