{
    (%x) = data () {name:"x"} -> tensor<1x2x1x2x1x2x3xf32>
    (%y) = relu (%x) {}
    (%out) = fetch (%y) {name:"y"}
}
