{
    (%x) = data () {name:"x"} -> tensor<2x3x4xi64>
    (%t) = transpose (%x) {perm:[0,2,1]}
    (%shape) = full_int_array () {value:[2,12]}
    (%y) = reshape (%t, %shape) {}
    (%out) = fetch (%y) {name:"y"}
}
