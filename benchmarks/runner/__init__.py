"""What every suite measures with: engines, timing, memory and processes."""
