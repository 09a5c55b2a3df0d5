"""The `prepare` function, which turns rows of the raw table into what the model takes."""
