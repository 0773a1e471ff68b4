"""Speed and memory beside peers. Run: .venv/bin/python -m benchmarks"""
