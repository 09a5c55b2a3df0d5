"""The sections of the outline. Each is a function from results to blocks."""
