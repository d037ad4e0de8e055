{
    (%x) = data () {name:"x"} -> tensor<2x4x6x6xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<4x4x3x3xf32>
    (%mean) = builtin.parameter () {parameter_name:"mean",persistable:[true]} -> tensor<4xf32>
    (%variance) = builtin.parameter () {parameter_name:"variance",persistable:[true]} -> tensor<4xf32>
    (%scale) = builtin.parameter () {parameter_name:"scale",persistable:[true]} -> tensor<4xf32>
    (%bias) = builtin.parameter () {parameter_name:"bias",persistable:[true]} -> tensor<4xf32>
    (%c) = conv2d (%x, %w) {}
    (%y, %a, %b, %d, %e, %f) = batch_norm_ (%c, %mean, %variance, %scale, %bias) {data_format:"NCHW",epsilon:1e-05,is_test:true,momentum:1,trainable_statistics:true,use_global_stats:false}
    (%out) = fetch (%y) {name:"y"}
}
