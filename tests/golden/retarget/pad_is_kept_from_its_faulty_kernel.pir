// RUN: pirc opt ../../../samples/faults/pad.pir -p retarget --remarks --check --emit compact
