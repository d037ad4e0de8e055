{
    (%x) = data () {name:"x"} -> tensor<2x4xu8>
    (%k) = full () {value:250} -> tensor<2x4xu8>
    (%y) = multiply (%x, %k) {}
    (%out) = fetch (%y) {name:"y"}
}
