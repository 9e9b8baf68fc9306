"""The Tether tab."""
