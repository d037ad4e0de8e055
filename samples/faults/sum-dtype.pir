{
    (%x) = data () {name:"x"} -> tensor<2x4xf32>
    (%axes) = full_int_array () {value:[1]}
    (%y) = sum (%x, %axes) {dtype:float64,keepdim:false}
    (%out) = fetch (%y) {name:"y"}
}
