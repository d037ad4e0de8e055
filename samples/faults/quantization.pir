{
    (%x) = data () {name:"x"} -> tensor<2x4xf32>
    (%range) = builtin.parameter () {parameter_name:"range",persistable:[true]} -> tensor<1xf32>
    (%zero) = builtin.parameter () {parameter_name:"zero",persistable:[true]} -> tensor<1xf32>
    (%sum) = builtin.parameter () {parameter_name:"sum",persistable:[true]} -> tensor<1xf32>
    (%state) = builtin.parameter () {parameter_name:"state",persistable:[true]} -> tensor<1xf32>
    (%q, %a, %b, %c) = quantize_linear (%x, %range, %zero, %sum, %state) {bit_length:8,is_test:true,only_observer:false,qmax:127,qmin:-128,quant_axis:-1,round_type:0} -> tensor<2x4xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>
    (%y, %d, %e, %f) = dequantize_linear (%q, %range, %zero, %sum, %state) {bit_length:8,is_test:true,only_observer:false,qmax:127,qmin:-128,quant_axis:-1,round_type:0} -> tensor<2x4xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>
    (%out) = fetch (%y) {name:"y"}
}
