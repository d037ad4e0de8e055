{
    (%x) = data () {name:"x"} -> tensor<2x3x4xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<12xf32>
    (%y, %mean, %var) = layer_norm (%x, %w, %w) {begin_norm_axis:1}
    (%out) = fetch (%y) {name:"y"}
}
