{
    (%x) = data () {name:"x"} -> tensor<1x2x1x4xf32>
    (%z) = data () {name:"z"} -> tensor<2x3x4xf32>
    (%y) = add (%x, %z) {}
    (%out) = fetch (%y) {name:"y"}
}
