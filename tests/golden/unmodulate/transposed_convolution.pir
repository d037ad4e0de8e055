// RUN: pirc opt %model -p unmodulate --remarks --check --emit compact
{
    (%raw) = data () {name:"x"} -> tensor<2x3x5x5xf32>
    (%x, %mean, %variance) = layer_norm (%raw, <<NULL VALUE>>, <<NULL VALUE>>) {begin_norm_axis:1,epsilon:1e-05}
    (%s) = data () {name:"s"} -> tensor<1x3x1x1xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<3x3x2x2xf32>
    (%m) = multiply (%s, %w)
    (%f) = transpose (%m) {perm:[1,0,2,3]}
    (%size) = full_int_array () {value:[]}
    (%y) = conv2d_transpose (%x, %f, %size) {strides:[2,2]}
    (%y_out) = fetch (%y) {name:"y"}
}
