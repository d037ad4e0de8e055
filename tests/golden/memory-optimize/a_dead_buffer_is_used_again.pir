// RUN: pirc opt %s -p memory-optimize --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%a) = exp (%x)
    (%b) = tanh (%a)
    (%c) = sin (%b)
    (%y) = cos (%c)
    (%y_out) = fetch (%y) {name:"y"}
}
