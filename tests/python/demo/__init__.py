"""Small synthetic result files that fill the tables for which the sample has no measurements.

No figure in them was measured.
"""
