// RUN: pirc opt %s -p schedule --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<64x64xf32>
    (%a) = exp (%x)
    (%b) = tanh (%x)
    (%all) = full_int_array () {value:[]}
    (%c) = sum (%a, %all)
    (%d) = sum (%b, %all)
    (%y) = add (%c, %d)
    (%y_out) = fetch (%y) {name:"y"}
}
