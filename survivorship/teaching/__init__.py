"""What the course needs: Wald's method, simulators that know their own truth, and the data."""
