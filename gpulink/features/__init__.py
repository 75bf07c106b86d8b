"""Compares nodes by their features: as short vectors, as sparse words, and by the exact cosine."""
