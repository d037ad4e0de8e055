{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,4]} : () -> tensor<2x4xf32>
    (%1) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:-1} : () -> tensor<1xf32>
    (%2) = "pd_op.scale" (%0, %1) {bias:0,bias_after_scale:true} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%3) = "pd_op.exp" (%2) {} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    (%4) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:1} : () -> tensor<1xf32>
    (%5) = "pd_op.scale" (%3, %4) {bias:1,bias_after_scale:true} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%6) = "pd_op.divide" (%0, %5) {} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%7) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:-1} : () -> tensor<1xf32>
    (%8) = "pd_op.scale" (%6, %7) {bias:0,bias_after_scale:true} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%9) = "pd_op.exp" (%8) {} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    (%10) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:1} : () -> tensor<1xf32>
    (%11) = "pd_op.scale" (%9, %10) {bias:1,bias_after_scale:true} : (tensor<2x4xf32>, tensor<1xf32>) -> tensor<2x4xf32>
    (%12) = "pd_op.divide" (%6, %11) {} : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
    (%13) = "pd_op.fetch" (%12) {col:0,name:"y"} : (tensor<2x4xf32>) -> tensor<2x4xf32>
    (%14) = "pd_op.fetch" (%9) {col:0,name:"decay"} : (tensor<2x4xf32>) -> tensor<2x4xf32>
}
