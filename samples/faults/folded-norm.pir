{
    (%x) = data () {name:"x"} -> tensor<3x4xf32>
    (%queries) = builtin.parameter () {parameter_name:"queries",persistable:[true]} -> tensor<3x4xf32>
    (%scale) = builtin.parameter () {parameter_name:"scale",persistable:[true]} -> tensor<4xf32>
    (%bias) = builtin.parameter () {parameter_name:"bias",persistable:[true]} -> tensor<4xf32>
    (%normed, %mean, %variance) = layer_norm (%queries, %scale, %bias) {begin_norm_axis:1}
    (%y) = add (%x, %normed) {}
    (%out) = fetch (%y) {name:"y"}
}
