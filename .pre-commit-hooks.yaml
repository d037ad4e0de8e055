- id: pirc-verify
  name: pirc verify
  description: Check that PIR programs and saved Paddle models are well formed and well typed.
  entry: pirc verify -q
  language: python
  files: (\.pir|(^|/)(model|inference)\.json)$
