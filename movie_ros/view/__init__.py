"""The view corrector: puts a moved camera's picture back. It needs only NumPy and OpenCV."""
