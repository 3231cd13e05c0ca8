"""Building and running generated code: toolchains, `verify` and the compiled predictor."""
