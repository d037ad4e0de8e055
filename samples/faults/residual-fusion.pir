{
    (%x) = data () {name:"x"} -> tensor<1x2x3x4xf32>
    (%v) = data () {name:"v"} -> tensor<1x2x4x5xf32>
    (%z) = data () {name:"z"} -> tensor<1x3x10xf32>
    (%m) = matmul (%x, %v) {}
    (%t) = transpose (%m) {perm:[0,2,1,3]}
    (%shape) = full_int_array () {value:[0,0,10]}
    (%r) = reshape (%t, %shape) {}
    (%y) = add (%r, %z) {}
    (%out) = fetch (%y) {name:"y"}
}
