"""The IR as plain data for each shape of generated code. Nothing here knows a language."""
