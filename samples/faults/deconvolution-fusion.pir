{
    (%x) = data () {name:"x"} -> tensor<1x4x5x5xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<4x2x3x3xf32>
    (%mean) = builtin.parameter () {parameter_name:"mean",persistable:[true]} -> tensor<4xf32>
    (%var) = builtin.parameter () {parameter_name:"var",persistable:[true]} -> tensor<4xf32>
    (%scale) = builtin.parameter () {parameter_name:"scale",persistable:[true]} -> tensor<4xf32>
    (%bias) = builtin.parameter () {parameter_name:"bias",persistable:[true]} -> tensor<4xf32>
    (%size) = full_int_array () {value:[]}
    (%c) = conv2d_transpose (%x, %w, %size) {groups:2}
    (%y, %1, %2, %3, %4, %5) = batch_norm_ (%c, %mean, %var, %scale, %bias) {data_format:"NCHW",epsilon:1e-05,is_test:true,momentum:0.9,trainable_statistics:false,use_global_stats:true}
    (%out) = fetch (%y) {name:"y"}
}
