"""The sandbox's side of `mathematica`, which runs Wolfram Language on the math host."""
