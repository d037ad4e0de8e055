"""The `.pdmodel` format of Paddle 2, in and out.

schema.py, descs.py    the protobuf, and its blocks, variables and ops as plain objects
ops.txt, table.py      the one table of ops, for both directions; old_ops.json has Paddle 2.6's registry
reader.py              from descs to PIR. scopes.py and regions.py follow variables and control flow, and emitter.py
                       types the new ops. op_reader.py reads one op by the table, and read_ops.py has the special cases.
writer.py              from PIR to descs. draft.py holds what is written, and op_writer.py writes one op by the table.
                       write_ops.py and write_slices.py have the special cases.
openvino.py            other forms for the ops that OpenVINO would get wrong
"""
