// RUN: pirc opt %model -p unmodulate --remarks --check --emit compact
{
    (%raw) = data () {name:"x"} -> tensor<1x3x5x5xf32>
    (%x, %mean, %variance) = layer_norm (%raw, <<NULL VALUE>>, <<NULL VALUE>>) {begin_norm_axis:1,epsilon:1e-05}
    (%s) = data () {name:"s"} -> tensor<1x1x3x1x1xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<1x3x3x2x2xf32>
    (%m) = multiply (%w, %s)
    (%square) = multiply (%m, %m)
    (%axes) = full_int_array () {value:[2,3,4]}
    (%norm) = sum (%square, %axes) {keepdim:true}
    (%d) = rsqrt (%norm)
    (%filters) = multiply (%m, %d)
    (%shape) = full_int_array () {value:[3,3,2,2]}
    (%f) = reshape (%filters, %shape)
    (%y) = conv2d (%x, %f)
    (%y_out) = fetch (%y) {name:"y"}
}
