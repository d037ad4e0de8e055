{
    (%x) = data () {name:"x"} -> tensor<1x2x3x4x5xf32>
    (%sizes) = full_int_array () {value:[-1,1,0,0,0,0]}
    (%y) = pad3d (%x, %sizes) {data_format:"NCDHW",mode:"constant",pad_value:0}
    (%out) = fetch (%y) {name:"y"}
}
