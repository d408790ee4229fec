"""The benchmark runner. The programs that it measures are in bench/."""
