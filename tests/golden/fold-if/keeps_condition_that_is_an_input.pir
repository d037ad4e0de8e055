// RUN: pirc opt %s -p fold-if --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%c) = data () {name:"c"} -> tensor<1xb>
    (%y) = "pd_op.if" (%c) {} -> tensor<2x3xf32> {
        (%a) = relu (%x)
        () = cf.yield (%a)
    } else {
        (%b) = exp (%x)
        () = cf.yield (%b)
    }
    (%y_out) = fetch (%y) {name:"y"}
}
