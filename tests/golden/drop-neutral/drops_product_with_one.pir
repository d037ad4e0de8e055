// RUN: pirc opt %s -p drop-neutral --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%one) = full () {value:1} -> tensor<1xf32>
    (%p) = multiply (%x, %one)
    (%y) = relu (%p)
    (%y_out) = fetch (%y) {name:"y"}
}
