// RUN: pirc opt %s -p merge-transposes --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<2x3x4xf32>
    (%e) = exp (%x)
    (%a) = transpose (%e) {perm:[1,0,2]}
    (%w) = relu_ (%a)
    (%y) = transpose (%a) {perm:[0,2,1]}
    (%y_out) = fetch (%y) {name:"y"}
}
