"""The arguments of `movie-ros bench`."""
