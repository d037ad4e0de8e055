// RUN: not pirc opt ../../corpus/passes/dist2dense/uneven/before.pir -p dist2dense --remarks --emit compact
