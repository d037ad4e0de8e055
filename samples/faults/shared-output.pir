{
    (%x) = data () {name:"x"} -> tensor<2x4xf32>
    (%y) = sin (%x) {}
    (%again) = fetch (%y) {name:"again"}
    (%out) = fetch (%y) {name:"y"}
}
