"""Reading a model as one reads code: summaries, findings, explanations, differences, reports."""
