{
    (%x) = data () {name:"x"} -> tensor<2x4xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<4xf32>
    (%y, %inverse) = rms_norm (%x, %w) {epsilon:1e-05,normalized_shape:[4]}
    (%out) = fetch (%y) {name:"y"}
}
