"""What kinds of mistakes a model makes."""
