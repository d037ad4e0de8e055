"""The differential fuzzer: random models, built through Paddle's API and judged by Paddle.

net.py, and the steps in the modules beside it, run in Paddle's Python through exporter.py and need nothing of pirc.
"""
