{
    ^kw:
        %kwarg_output_grad_0 {}
    () = "builtin.shadow_output" (%kwarg_output_grad_0) {output_name:"output_grad_0"} : (tensor<2x4xf32>) -> 
}
