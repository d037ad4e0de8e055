{
    (%x) = data () {name:"x"} -> tensor<2x3x4xf32>
    (%z) = data () {name:"z"} -> tensor<2x3x4xf32>
    (%flag) = data () {name:"flag"} -> tensor<b>
    (%chosen) = "pd_op.if" (%flag) {} -> tensor<2x3x4xf32> {
        (%a) = tanh (%x) {}
        () = cf.yield (%a) {}
    } else {
        (%b) = relu (%x) {}
        () = cf.yield (%b) {}
    }
    (%least) = minimum (%chosen, %z) {}
    (%y) = add (%least, %z) {}
    (%out) = fetch (%y) {name:"y"}
}
