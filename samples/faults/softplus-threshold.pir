{
    (%x) = data () {name:"x"} -> tensor<4x8xf32>
    (%y) = softplus (%x) {beta:1,threshold:0.5}
    (%out) = fetch (%y) {name:"y"}
}
