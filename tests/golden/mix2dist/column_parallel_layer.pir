// RUN: pirc opt ../../../samples/column_parallel.pir -p mix2dist --remarks
