// RUN: pirc opt %s -p undo-inplace --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%c) = full () {value:2} -> tensor<2x3xf32>
    (%e) = exp_ (%c)
    (%y) = add (%x, %e)
    (%y_out) = fetch (%y) {name:"y"}
}
