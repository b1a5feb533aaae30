"""benchlake is a command: run `benchlake --help`. This package only carries its Spark driver."""
