"""The outward half of the cycle: exchange with the remote, copies, proof and the report."""
