"""`cv why`: which conversations wrote a piece of code. Only recorded changes count as evidence, never nearness."""
