{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%t) = transpose (%x) {perm:[1,0]}
    (%axes) = full_int_array () {value:[2,0]}
    (%y) = unsqueeze (%t, %axes) {}
    (%out) = fetch (%y) {name:"y"}
}
