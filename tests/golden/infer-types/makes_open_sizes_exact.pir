// RUN: pirc opt %s -p infer-types --remarks --check
{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%y) = relu (%x) -> tensor<-1x-1xf32>
    (%y_out) = fetch (%y) {name:"y"}
}
