{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%zero) = full () {value:0} -> tensor<f32>
    (%mask) = less_than (%x, %zero) {}
    (%y) = masked_fill (%x, %mask, %zero) {}
    (%out) = fetch (%y) {name:"y"}
}
