"""Claims, the δ budget and the stored format."""
