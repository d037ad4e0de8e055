{
    (%x) = data () {name:"x"} -> tensor<1x2x4x4xf32>
    (%y) = nearest_interp (%x, <<NULL VALUE>>, <<NULL VALUE>>, <<NULL VALUE>>) {align_corners:false,align_mode:0,interp_method:"nearest",out_d:-1,out_h:-1,out_w:-1,scale:[2,2]}
    (%out) = fetch (%y) {name:"y"}
}
