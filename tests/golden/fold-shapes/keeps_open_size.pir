// RUN: pirc opt %s -p fold-shapes --remarks --check --emit compact
{
    (%x) = data () {name:"x"} -> tensor<-1x8xf32>
    (%s) = shape64 (%x)
    (%from) = full_int_array () {value:[0]}
    (%to) = full_int_array () {value:[1]}
    (%n) = slice (%s, %from, %to) {axes:[0],decrease_axis:[0],infer_flags:[1]}
    (%n_out) = fetch (%n) {name:"n"}
}
