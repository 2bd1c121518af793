"""The data, the conventions and the stages that score one under the other. NumPy only, no I/O."""
