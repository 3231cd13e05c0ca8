"""Lowered data into source text: languages, names, literals and the Jinja environment."""
