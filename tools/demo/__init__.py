"""Small synthetic result files that fill every table. No figure in them was measured."""
