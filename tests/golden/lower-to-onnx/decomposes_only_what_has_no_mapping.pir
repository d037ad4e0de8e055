// RUN: pirc opt %s -p lower-to-onnx
{
    (%x) = data () {name:"x"} -> tensor<2x4xf32>
    (%a) = tanh_shrink (%x)
    (%b) = log_softmax (%a) {axis:1}
    (%out) = fetch (%b) {name:"y"}
}
