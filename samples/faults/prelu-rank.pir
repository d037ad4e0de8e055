{
    (%x) = data () {name:"x"} -> tensor<2x4x1x8xf32>
    (%slope) = builtin.parameter () {parameter_name:"slope",persistable:[true]} -> tensor<1xf32>
    (%axis) = full_int_array () {value:[2]}
    (%rows) = squeeze (%x, %axis) {}
    (%y) = prelu (%rows, %slope) {data_format:"NCHW",mode:"all"}
    (%out) = fetch (%y) {name:"y"}
}
