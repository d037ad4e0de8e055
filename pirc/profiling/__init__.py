"""How long a model takes in real Paddle.

profile.py   the time of each op in one model
origins.py   which of the model's ops each op that Paddle ran came from
race.py      two models timed in turn
"""
