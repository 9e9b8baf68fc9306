"""The kinds that stretch and bend limbs."""
