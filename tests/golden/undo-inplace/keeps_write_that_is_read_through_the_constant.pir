// RUN: pirc opt %s -p undo-inplace --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%c) = full () {value:2} -> tensor<2x3xf32>
    (%e) = add_ (%c, %x)
    (%y) = multiply (%x, %c)
    (%y_out) = fetch (%y) {name:"y"}
}
