// RUN: pirc opt %model -p lower-to-pdmodel --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%z) = data () {name:"z"} -> tensor<2x3xf32>
    (%y) = swiglu (%x, %z)
    (%y_out) = fetch (%y) {name:"y"}
}
