// RUN: pirc opt ../../corpus/fusions/multihead_matmul_fuse_pass/masked.pir -p fuse-multihead --remarks --check --emit compact
