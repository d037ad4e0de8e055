// RUN: pirc opt %model -p 'convert-format{to=3.0}' --check --emit json
{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%y) = leaky_relu (%x) {negative_slope:0.25}
    (%y_out) = fetch (%y) {name:"y"}
}
