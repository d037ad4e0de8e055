// RUN: pirc opt %s -p infer-types --remarks --check
{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%y) = nonzero (%x) -> tensor<-1x2xi64>
    (%y_out) = fetch (%y) {name:"y"}
}
