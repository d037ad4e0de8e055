// RUN: pirc opt ../../corpus/fusions/fused_flash_attn_pass/scaled_scores.pir -p fuse-flash-attn --remarks --emit compact
