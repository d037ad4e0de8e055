// RUN: pirc opt %s -p cse --emit compact
{
    (%a) = data () {name:"a"} -> tensor<2xf32>
    (%b) = data () {name:"b"} -> tensor<2xf32>
    (%p) = maximum (%a, %b)
    (%q) = maximum (%b, %a)
    (%y) = subtract (%p, %q)
    (%y_out) = fetch (%y) {name:"y"}
}
