{
    (%x) = data () {name:"x"} -> tensor<2x4xf32>
    (%same) = fetch (%x) {name:"x"}
    (%y) = relu (%x) {}
    (%out) = fetch (%y) {name:"y"}
}
