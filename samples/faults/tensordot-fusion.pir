{
    (%x) = data () {name:"x"} -> tensor<2x3x4xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<4x5x1xf32>
    (%b) = builtin.parameter () {parameter_name:"b",persistable:[true]} -> tensor<5xf32>
    (%rows) = full_int_array () {value:[6,4]}
    (%l) = reshape (%x, %rows) {}
    (%columns) = full_int_array () {value:[4,5]}
    (%r) = reshape (%w, %columns) {}
    (%m) = matmul (%l, %r) {}
    (%shape) = full_int_array () {value:[3,2,5]}
    (%s) = reshape (%m, %shape) {}
    (%y) = add (%s, %b) {}
    (%out) = fetch (%y) {name:"y"}
}
