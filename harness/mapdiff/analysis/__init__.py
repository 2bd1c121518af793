"""The verbs, as functions from a Dataset to a result that can show itself."""
