{
    (%x) = data () {name:"x"} -> tensor<2x5xf32>
    (%sections) = full_int_array () {value:[-1,2]}
    (%axis) = full () {value:1} -> tensor<1xi32>
    (%parts) = split (%x, %sections, %axis) {}
    (%rest, %last) = builtin.split (%parts) {}
    (%y) = relu (%last) {}
    (%out) = fetch (%y) {name:"y"}
}
