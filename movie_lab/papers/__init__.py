"""The two papers' tables: their figures, and the runs that make ours."""
