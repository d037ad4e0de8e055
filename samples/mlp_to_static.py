"""FLAGS_print_ir=1 python samples/mlp_to_static.py > samples/mlp_to_static.log    # in Paddle 3.3.1"""

import paddle
from paddle import nn

net = paddle.jit.to_static(nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 10)), full_graph=True)
net(paddle.randn([128, 64])).mean().backward()
