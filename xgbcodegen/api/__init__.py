"""The public functions. Each takes a `Model`, or anything that `load` takes with its options."""
