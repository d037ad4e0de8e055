{
    (%x) = data () {name:"x"} -> tensor<2x5x3x2x4xf32>
    (%t) = transpose (%x) {perm:[2,0,3,1,4]}
    (%q0) = full_int_array () {value:[0]}
    (%q1) = full_int_array () {value:[1]}
    (%q) = slice (%t, %q0, %q1) {axes:[0],decrease_axis:[0],infer_flags:[1]}
    (%k0) = full_int_array () {value:[1]}
    (%k1) = full_int_array () {value:[2]}
    (%k) = slice (%t, %k0, %k1) {axes:[0],decrease_axis:[0],infer_flags:[1]}
    (%v0) = full_int_array () {value:[2]}
    (%v1) = full_int_array () {value:[3]}
    (%v) = slice (%t, %v0, %v1) {axes:[0],decrease_axis:[0],infer_flags:[1]}
    (%u) = transpose (%k) {perm:[0,1,3,2]}
    (%m) = matmul (%q, %u) {}
    (%s) = softmax (%m) {axis:2}
    (%h) = matmul (%s, %v) {}
    (%y) = transpose (%h) {perm:[0,2,1,3]}
    (%out) = fetch (%y) {name:"y"}
}
