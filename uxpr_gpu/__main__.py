"""`python -m uxpr_gpu` is the `uxpr` command."""

from uxpr_gpu.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
