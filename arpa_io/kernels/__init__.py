"""The Numba code. Import it inside the function that needs it, so that start-up stays fast.

Numba checks no bounds. Each kernel says what its caller must guarantee, and the tests run
with NUMBA_BOUNDSCHECK=1, which the intrinsics honour too.
"""
