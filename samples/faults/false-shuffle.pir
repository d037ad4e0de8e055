{
    (%x) = data () {name:"x"} -> tensor<1x4x2x6xf32>
    (%split) = full_int_array () {value:[1,2,2,2,6]}
    (%s) = reshape (%x, %split) {}
    (%t) = transpose (%s) {perm:[0,2,1,3,4]}
    (%joined) = full_int_array () {value:[1,4,3,4]}
    (%y) = reshape (%t, %joined) {}
    (%out) = fetch (%y) {name:"y"}
}
