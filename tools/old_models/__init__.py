"""Small models that Paddle exports and runs, for the tests of the .pdmodel format."""
