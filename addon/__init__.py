"""Everything below the interface: maths, kinds, stored data, the engine and the API."""
