"""Research around movie_ros: teachers, grids, the papers' tables, benchmarks and the manual's figures."""
