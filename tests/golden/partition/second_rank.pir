// RUN: pirc opt ../../../samples/mlp_parallel.pir -p 'mix2dist,partition{rank=1}' --remarks --emit compact
