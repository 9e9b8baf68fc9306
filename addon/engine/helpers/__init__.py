"""The native data that Tether keeps in a file. These modules write originals, on the main thread only."""
