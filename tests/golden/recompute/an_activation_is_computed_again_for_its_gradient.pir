// RUN: pirc opt %s -p recompute --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<64x64xf32>
    (%a) = tanh (%x)
    (%b) = tanh (%a)
    (%c) = tanh (%b)
    (%d) = tanh (%c)
    (%e) = tanh (%d)
    (%g) = full () {value:1} -> tensor<64x64xf32>
    (%ge) = tanh_grad (%e, %g)
    (%gd) = tanh_grad (%d, %ge)
    (%gc) = tanh_grad (%c, %gd)
    (%gb) = tanh_grad (%b, %gc)
    (%y) = tanh_grad (%a, %gb)
    (%y_out) = fetch (%y) {name:"y"}
}
