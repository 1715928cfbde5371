"""Speed against peers, measured as whole processes in one run."""
