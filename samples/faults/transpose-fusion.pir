{
    (%x) = data () {name:"x"} -> tensor<2x3x4xf32>
    (%z) = data () {name:"z"} -> tensor<2x12xf32>
    (%t) = transpose (%x) {perm:[0,2,1]}
    (%shape) = full_int_array () {value:[2,12]}
    (%r) = reshape (%t, %shape) {}
    (%both) = builtin.combine (%r, %z) {}
    (%axis) = full () {value:1} -> tensor<1xi32>
    (%y) = concat (%both, %axis) {}
    (%out) = fetch (%y) {name:"y"}
}
