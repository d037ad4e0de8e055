// RUN: pirc opt %s -p 'fuse-dropout-add' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"y",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%2) = "pd_op.data" () {dtype:float32,name:"dy",place:Place(undefined:0),shape:[2,2]} : () -> tensor<2x2xf32>
    (%3) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:0.25} : () -> tensor<1xf32>
    (%4, %5) = "pd_op.dropout" (%0, <<NULL VALUE>>, %3) {fix_seed:false,is_test:true,mode:"downgrade_in_infer",seed:0} : (tensor<2x2xf32>, <<NULL TYPE>>, tensor<1xf32>) -> tensor<2x2xf32>, tensor<2x2xu8>
    (%6) = "pd_op.add" (%4, %1) {} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    (%7, %8) = "pd_op.add_grad" (%4, %1, %2) {axis:-1} : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>, <<NULL TYPE>>
    (%9) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:0.25} : () -> tensor<1xf32>
    (%10) = "pd_op.dropout_grad" (%5, %7, %9) {is_test:true,mode:"downgrade_in_infer"} : (tensor<2x2xu8>, tensor<2x2xf32>, tensor<1xf32>) -> tensor<2x2xf32>
    (%11) = "pd_op.fetch" (%6) {col:0,name:"s_out"} : (tensor<2x2xf32>) -> tensor<2x2xf32>
    (%12) = "pd_op.fetch" (%10) {col:0,name:"dx_out"} : (tensor<2x2xf32>) -> tensor<2x2xf32>
}
