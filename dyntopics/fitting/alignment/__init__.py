"""Matching topics between draws and between chains, whose slots may be permuted."""
