// RUN: not pirc opt %s -p 'recompute{budget=1KiB}'
{
    (%x) = data () {name:"x"} -> tensor<64x64xf32>
    (%y) = exp (%x)
    (%y_out) = fetch (%y) {name:"y"}
}
