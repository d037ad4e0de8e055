{
    (%x) = data () {name:"x"} -> tensor<1x4x8x8xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<4x4x3x3xf32>
    (%zero) = full () {value:0} -> tensor<1xf32>
    (%c) = conv2d (%x, %w) {}
    (%p) = pad (%c, %zero) {paddings:[0,0,0,0,1,2,1,2]}
    (%y) = conv2d (%p, %w) {}
    (%out) = fetch (%y) {name:"y"}
}
