"""Generated birds, seen as silhouettes, colour images, series or tables."""
