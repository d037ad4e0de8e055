{
    (%x) = data () {name:"x"} -> tensor<1x4x6x6xf32>
    (%w) = data () {name:"w"} -> tensor<4x4x3x3xf32>
    (%y) = conv2d (%x, %w) {}
    (%out) = fetch (%y) {name:"y"}
}
