// RUN: pirc opt %s -p merge-reshapes,drop-identity --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<4x5x3xf32>
    (%flags) = data () {name:"flags"} -> tensor<4xb>
    (%rows) = nonzero (%flags)
    (%some) = gather_nd (%x, %rows)
    (%s) = full_int_array () {value:[0,0,3]}
    (%y) = reshape (%some, %s)
    (%y_out) = fetch (%y) {name:"y"}
}
