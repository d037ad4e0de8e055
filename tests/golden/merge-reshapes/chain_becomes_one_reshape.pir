// RUN: pirc opt %s -p merge-reshapes --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<2x3x4xf32>
    (%a) = flatten (%x) {start_axis:0,stop_axis:1}
    (%s) = full_int_array () {value:[4,6]}
    (%y) = reshape (%a, %s)
    (%y_out) = fetch (%y) {name:"y"}
}
