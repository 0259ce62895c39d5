"""The speed benchmark. Start it with benchmarks/run.sh."""
