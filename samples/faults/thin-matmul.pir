{
    (%x) = data () {name:"x"} -> tensor<2x3xf32>
    (%z) = data () {name:"z"} -> tensor<3xf32>
    (%y) = matmul (%x, %z) {transpose_y:true}
    (%out) = fetch (%y) {name:"y"}
}
