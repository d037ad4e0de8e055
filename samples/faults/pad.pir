{
    (%x) = data () {name:"x"} -> tensor<3x4xf32>
    (%zero) = full () {value:0} -> tensor<1xf32>
    (%y) = pad (%x, %zero) {paddings:[1,0,1,2]}
    (%out) = fetch (%y) {name:"y"}
}
