// RUN: pirc opt ../../corpus/fusions/fused_rotary_position_embedding_pass/position_ids.pir -p fuse-rope --remarks --check --emit compact
