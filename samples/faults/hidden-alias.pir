{
    (%x) = data () {name:"x"} -> tensor<2x4xf32>
    (%a) = sin (%x) {}
    (%alias) = share_data_ (%a) {}
    (%b) = cos (%a) {}
    (%y) = add (%b, %alias) {}
    (%out) = fetch (%y) {name:"y"}
}
