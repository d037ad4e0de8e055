{
    (%x) = data () {name:"x"} -> tensor<2x4xf32>
    (%w) = builtin.parameter () {parameter_name:"w",persistable:[true]} -> tensor<4xf32>
    (%q) = divide (%w, %x) {}
    (%two) = full () {value:2} -> tensor<1xf32>
    (%y) = scale (%q, %two) {bias:0}
    (%out) = fetch (%y) {name:"y"}
}
