// RUN: pirc opt %s -p 'share-constants' --remarks --check
{
    (%0) = "pd_op.data" () {dtype:float32,name:"x",place:Place(undefined:0),shape:[2]} : () -> tensor<2xf32>
    (%1) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[2],struct_name:"/A/",value:2} : () -> tensor<2xf32>
    (%2) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[2],struct_name:"/B/",value:2} : () -> tensor<2xf32>
    (%3) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[2],struct_name:"/B/",value:3} : () -> tensor<2xf32>
    (%4) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[2],struct_name:"/C/",value:2} : () -> tensor<2xf32>
    (%5) = "pd_op.multiply" (%0, %1) {} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    (%6) = "pd_op.multiply" (%0, %2) {} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    (%7) = "pd_op.add_" (%4, %5) {} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    (%8) = "pd_op.divide" (%6, %3) {} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    (%9) = "pd_op.subtract" (%7, %8) {} : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
}
