"""The parts of docs/validation.md. In each, NAME.py measures, and NAME.md says what the figures mean."""
