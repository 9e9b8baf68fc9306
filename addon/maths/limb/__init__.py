"""Limbs: their segments and joints."""
