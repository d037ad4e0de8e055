// RUN: pirc opt %s -p merge-slices --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<1x3xf32>
    (%y) = data () {name:"y"} -> tensor<2x3xf32>
    (%axis) = full () {value:0} -> tensor<1xi32>
    (%xy) = builtin.combine (%x, %y)
    (%a) = concat (%xy, %axis)
    (%ax) = builtin.combine (%a, %x)
    (%b) = concat (%ax, %axis)
    (%yx) = builtin.combine (%y, %x)
    (%c) = concat (%yx, %axis)
    (%shared) = concat (%yx, %axis)
    (%all) = builtin.combine (%b, %shared, %c)
    (%d) = concat (%all, %axis)
    (%d_out) = fetch (%d) {name:"d"}
    (%shared_out) = fetch (%shared) {name:"shared"}
}
