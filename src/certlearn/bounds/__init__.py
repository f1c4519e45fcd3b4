"""Pure maths: counts or values and δ in, a number out."""
