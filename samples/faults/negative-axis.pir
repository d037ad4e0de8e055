{
    (%x) = data () {name:"x"} -> tensor<2x3x4xf32>
    (%y) = transpose (%x) {perm:[0,-1,-2]}
    (%out) = fetch (%y) {name:"y"}
}
